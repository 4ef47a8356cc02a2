package confmerge

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// ReadFolder returns the files below folder by full path. It follows symbolic links and skips names
// that start with a dot, so a mounted ConfigMap reads as its keys.
func ReadFolder(folder string) (map[string][]byte, error) {
	files := map[string][]byte{}
	if err := readInto(files, folder); err != nil {
		return nil, fmt.Errorf("read the configuration in %s: %w", folder, err)
	}
	return files, nil
}

func readInto(files map[string][]byte, name string) error {
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		files[name], err = os.ReadFile(name)
		return err
	}
	entries, err := os.ReadDir(name)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if err := readInto(files, filepath.Join(name, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}
