package render

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/xmlconf"
)

func TestKeeperSecuresRaftInBothDirections(t *testing.T) {
	files := Common(&model.Installation{Kind: model.Keeper, TLS: &model.TLS{Certificate: "crt", Key: "key", CA: "ca"}}, model.Newest)
	assert.Subset(t, files, model.Files{CertificateFile: "crt", KeyFile: "key", CAFile: "ca"})
	_, settings, err := xmlconf.Read(files[TLSFile])
	require.NoError(t, err)
	assert.Equal(t, model.Text("true"), settings["keeper_server/raft_configuration/secure"])
	for _, side := range []string{"openSSL/server/", "openSSL/client/"} {
		assert.Subset(t, settings, model.Settings{
			side + "certificateFile":  model.Text("/etc/clickhouse-keeper/keeper_config.d/hearth-tls.crt"),
			side + "caConfig":         model.Text("/etc/clickhouse-keeper/keeper_config.d/hearth-ca.crt"),
			side + "verificationMode": model.Text("relaxed"),
		})
	}
}
