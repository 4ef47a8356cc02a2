package resolve

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hearth-operator/hearth/internal/model"
)

// folder is where the prefix of a file's key sends it.
type folder int

const (
	unprefixed folder = iota
	commonFolder
	usersFolder
	hostFolder
	folderCount
)

var prefixes = map[string]folder{
	"config.d": commonFolder, "keeper_config.d": commonFolder, "{common}": commonFolder,
	"users.d": usersFolder, "{users}": usersFolder,
	"conf.d": hostFolder, "{hosts}": hostFolder,
}

// sortFiles groups files by folder, keyed by name. Those from Secrets it mounts instead.
func (r *resolver) sortFiles(files section) (folders [folderCount]section) {
	for i := range folders {
		folders[i] = section{}
	}
	for _, key := range sortedKeys(files) {
		e, name := files[key], leaf(key)
		prefix, _, prefixed := strings.Cut(key, "/")
		target, known := prefixes[strings.ToLower(prefix)]
		switch {
		case e.secret != nil:
			r.mountSecretFile(key, e)
		case prefixed && !known:
			r.warn(e.at, fmt.Sprintf("is dropped: %q is not a configuration folder", prefix),
				suggest(prefix, sortedKeys(prefixes), "begin the key with config.d/, users.d/ or conf.d/, or give only a name"))
		case !prefixed && r.checkFile(name, e):
			folders[unprefixed][name] = e
		case prefixed && r.checkFile(name, e):
			if strings.Count(key, "/") > 1 {
				r.warn(e.at, fmt.Sprintf("lands directly in the folder, as %s", name), "leave out the folders in between")
			}
			r.unite(folders[target], section{name: e})
		}
	}
	return folders
}

// checkFile reports whether a file is fit to be written. Hosts share entries, so each is read once.
func (r *resolver) checkFile(name string, e *entry) bool {
	fit, checked := r.checkedFiles[e]
	if checked {
		return fit
	}
	isXML := strings.HasSuffix(name, ".xml")
	switch {
	case len(validation.IsConfigMapKey(name)) > 0:
		r.fail(e.at, fmt.Sprintf("%q cannot be the name of a file in a Secret", name), "use only letters, digits, _, - and dots")
	case len(e.texts) > 1:
		r.warn(e.at, "is a list and is dropped", "give the content as one text")
	case isXML && strings.TrimSpace(e.texts[0]) == "":
		r.warn(e.at, "is empty and is dropped", "remove it")
	default:
		fit = true
		if isXML {
			r.checkXML(e)
		}
		if strings.HasPrefix(name, "chop-generated-") {
			r.warn(e.at, "has the name of a generated file, and replaces it", "rename it unless that is meant")
		}
	}
	r.checkedFiles[e] = fit
	return fit
}

// checkXML refuses a file that would stop the server, and notes the credentials in it. The
// parser's own message is left out, since it may quote one.
func (r *resolver) checkXML(e *entry) {
	decoder := xml.NewDecoder(strings.NewReader(strings.TrimPrefix(e.texts[0], "\ufeff")))
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	malformed := func(cause string) {
		line, _ := decoder.InputPos()
		r.fail(e.at, fmt.Sprintf("is not well-formed XML: %s at line %d of the file", cause, line),
			"keep one root element, close every tag, and write & as &amp; and < as &lt;")
	}
	var open []string
	for roots := 0; ; {
		offset := decoder.InputOffset()
		token, err := decoder.Token()
		var syntax *xml.SyntaxError
		if errors.As(err, &syntax) {
			malformed("a syntax error")
		} else if errors.Is(err, io.EOF) && roots == 0 {
			malformed("no root element")
		}
		switch token := token.(type) {
		case nil:
			return
		case xml.Directive:
			decoder.Strict = false // A DOCTYPE may declare entities of its own.
		case xml.ProcInst:
			if token.Target == "xml" && offset > 0 {
				malformed("text before the XML declaration")
			}
		case xml.StartElement:
			if len(open) == 0 {
				if roots++; roots > 1 {
					malformed("a second root element")
				}
			}
			open = append(open, token.Name.Local)
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			if text := strings.TrimSpace(string(token)); len(open) == 0 && text != "" {
				malformed("text outside the root element")
			} else if text != "" && looksLikeCredential(open[len(open)-1]) {
				r.hideUnlessSwitch(text)
			}
		}
	}
}

// mountSecretFile adds a volume to every host. The kubelet delivers changes to it, so the Secret
// is only checked, and is not one of the inputs.
func (r *resolver) mountSecretFile(key string, e *entry) {
	file := model.SecretFile{
		Volume:    volumeName(key),
		MountPath: path.Join("/etc/clickhouse-server/secrets.d", key, e.secret.Name),
		Secret:    e.secret.Name,
		Key:       e.secret.Key,
	}
	if slices.Contains(segments(key), "..") || strings.Contains(key, ":") {
		r.fail(e.at, "cannot be part of a mount path", `leave ".." and ":" out of the key`)
	}
	for _, other := range r.inst.SecretFiles {
		if other.MountPath == file.MountPath {
			r.unused(other.Key != file.Key, e.at, "all hosts mount the same key of this Secret under this name")
			return
		}
	}
	if file.Volume == "" || slices.ContainsFunc(r.inst.SecretFiles, func(f model.SecretFile) bool { return f.Volume == file.Volume }) {
		file.Volume = "secret-" + digest([]string{file.MountPath})
	}
	r.secretKey(e.at, r.inst.Namespace, e.secret)
	r.inst.SecretFiles = append(r.inst.SecretFiles, file)
}

func volumeName(key string) string {
	name := strings.Map(func(c rune) rune {
		if c == '-' || 'a' <= c && c <= 'z' || '0' <= c && c <= '9' {
			return c
		}
		return -1
	}, strings.ToLower(key))
	return shorten(strings.TrimLeft(name, "-0123456789"), validation.DNS1123LabelMaxLength)
}

// contents joins files with those of the operator's folder, which win.
func (r *resolver) contents(files section, operator model.Files) model.Files {
	out := make(model.Files, len(files)+len(operator))
	for _, name := range sortedKeys(files) {
		e := files[name]
		out[name] = e.texts[0]
		if content, ok := operator[name]; ok && content != out[name] {
			r.warn(e.at, "is replaced by the file of the same name in the operator's folder", "rename it")
		}
	}
	maps.Copy(out, operator)
	return out
}

// mentions reports whether some file seems to have an element or a YAML key of this name.
func mentions(files model.Files, name string) bool {
	for _, content := range files {
		for _, form := range []string{"<" + name + ">", "<" + name + " ", "<" + name + "/", name + ":"} {
			if strings.Contains(content, form) {
				return true
			}
		}
	}
	return false
}
