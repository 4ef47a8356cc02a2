package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
)

// storeFlags say where backups are, and which of their tables are meant.
type storeFlags struct {
	url, secret       string
	podIdentity       bool
	databases, tables []string
}

func addStoreFlags(command *cobra.Command, urlFlag string) *storeFlags {
	f, flags := &storeFlags{}, command.Flags()
	flags.StringVar(&f.url, urlFlag, "", "the store, bucket and prefix, as https://HOST/BUCKET/PREFIX")
	flags.StringVar(&f.secret, "secret", "", "the Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	flags.BoolVar(&f.podIdentity, "pod-identity", false, "use the identity of the servers' pods instead of a Secret")
	flags.StringArrayVar(&f.databases, "database", nil, "only this database; may be repeated")
	flags.StringArrayVar(&f.tables, "table", nil, "only this table, as DATABASE.TABLE; may be repeated")
	command.MarkFlagsMutuallyExclusive("secret", "pod-identity")
	return f
}

// s3 returns nil if no address was given.
func (f *storeFlags) s3(urlFlag string) (s3 *backupv1.S3, err error) {
	credentials := f.secret != "" || f.podIdentity
	if f.url == "" && !credentials {
		return s3, nil
	}
	scheme, rest, _ := strings.Cut(f.url, "://")
	host, rest, _ := strings.Cut(rest, "/")
	bucket, prefix, _ := strings.Cut(rest, "/")
	switch {
	case scheme != "http" && scheme != "https" || bucket == "":
		return nil, fmt.Errorf("--%s needs the store's address and a bucket, such as https://s3.eu-west-1.amazonaws.com/BUCKET/PREFIX", urlFlag)
	case !credentials:
		return nil, errors.New("give --secret or --pod-identity too")
	}
	s3 = &backupv1.S3{Endpoint: scheme + "://" + host, Bucket: bucket, Prefix: strings.Trim(prefix, "/"), PodIdentity: f.podIdentity}
	if f.secret != "" {
		s3.CredentialsSecret = &backupv1.CredentialsSecret{Name: f.secret}
	}
	return s3, nil
}

func (f *storeFlags) selection() (backupv1.Selection, error) {
	selection := backupv1.Selection{Databases: f.databases}
	for _, table := range f.tables {
		database, name, qualified := strings.Cut(table, ".")
		if !qualified {
			return selection, fmt.Errorf("--table %q lacks its database; write DATABASE.TABLE", table)
		}
		selection.Tables = append(selection.Tables, backupv1.Table{Database: database, Name: name})
	}
	return selection, nil
}
