package resolve

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
)

func hashOf(password string) model.Value {
	return model.Text(fmt.Sprintf("%x", sha256.Sum256([]byte(password))))
}

func fromSecret(name, key string) string {
	return fmt.Sprintf("{valueFrom: {secretKeyRef: {name: %s, key: %s}}}", name, key)
}

func withUsers(users string) string {
	return chi(`configuration: {users: {` + users + `}}`)
}

func TestEveryPasswordFormIsHashed(t *testing.T) {
	const password = `p&<"ü>`
	hash := hashOf(password)
	data := `plain: '` + password + `', hash: "` + hash.Texts[0] + `\n"`
	for _, users := range []string{
		`u/password: '` + password + `'`,
		`u: {password: '` + password + `'}`,
		`u/password: ` + fromSecret("s", "plain"),
		`u/password_sha256_hex: ` + fromSecret("s", "hash"),
		`u/k8s_secret_password: s/plain`,
		`u/k8s_secret_password: shared/s/plain`,
		`u/k8s_secret_password_sha256_hex: default/s/hash, u/password: loses`,
		`u/k8s_secret_env_password: ignored/s/plain`,
		`u/k8s_secret_env_password_sha256_hex: s/hash`,
	} {
		inst := mustRun(t, withUsers(users)+secret(`name: s`, data)+secret(`name: s, namespace: shared`, data),
			func(in *Inputs) { in.Config.SecretNamespaces = []string{"shar.*"} })
		assert.Equal(t, hash, inst.Users["u/password_sha256_hex"], users)
		assert.NotContains(t, fmt.Sprint(inst.Users), "k8s_secret", users)
		assert.NotContains(t, inst.Users, "u/password", users)
		assert.Empty(t, inst.Env, users)
		assert.Contains(t, inst.Confidential, hash.Texts[0], users)
	}
}

func TestUserDefaults(t *testing.T) {
	users := mustRun(t, withUsers(`default/password: x, bare/networks/ip: [10.0.0.0/8, "::1"], bare/networks/host_regexp: "",
		cert/ssl_certificates/common_name: cert, directory/ldap/server: s`)).Users
	assert.Subset(t, users, model.Settings{
		"default/password":             {Remove: true},
		"default/networks/host_regexp": model.Text(`(chi-demo-[^.]+\d+-\d+|clickhouse\-demo)\.default\.svc\.cluster\.local$`),
		"bare/password_sha256_hex":     hashOf("default"),
		"bare/networks/ip":             model.Text("::1", "127.0.0.1", "10.0.0.0/8"),
		"bare/networks/host_regexp":    model.Text(""),
		"bare/quota":                   model.Text("default"),
	})
	assert.NotContains(t, users, "cert/password_sha256_hex")
	assert.NotContains(t, users, "directory/password_sha256_hex")
}

func TestAltinitysUserIsKeptOnlyWhereNamed(t *testing.T) {
	assert.NotContains(t, fmt.Sprint(mustRun(t, chi(``)).Users), "clickhouse_operator")

	byConfig := mustRun(t, chi(``), func(in *Inputs) { in.Config.Access.Named = true }).Users
	assert.Subset(t, byConfig, model.Settings{
		"clickhouse_operator/password_sha256_hex": hashOf("clickhouse_operator_password"),
		"clickhouse_operator/access_management":   model.Text("1"),
		"clickhouse_operator/networks/ip":         model.Text("::1", "127.0.0.1"),
	})
	bySpec := mustRun(t, withUsers(`"{clickhouseOperatorUser}/networks/ip": 10.0.0.1`)).Users
	assert.Equal(t, model.Text("10.0.0.1"), bySpec["clickhouse_operator/networks/ip"])
	assert.NotContains(t, bySpec, "clickhouse_operator/quota")
}

func TestFailedLookUpNeverGivesAKnownPassword(t *testing.T) {
	text := withUsers(`u/k8s_secret_password: s/k`)
	offline := func(in *Inputs) { in.Offline = true }
	inst, problems := run(t, text, offline)
	assert.Equal(t, model.Text(strings.Repeat("0", 64)), inst.Users["u/password_sha256_hex"])
	assert.Contains(t, describe(problems), "placeholder")

	_, problems = run(t, text, offline, func(in *Inputs) {
		in.Secret = func(string, string) (*corev1.Secret, error) { return nil, errors.New("forbidden") }
	})
	assert.Contains(t, describe(problems), "error: spec.configuration.users[u/k8s_secret_password]: reading Secret default/s: forbidden")

	_, problems = run(t, withUsers(`u/k8s_secret_password: other/s/k`), func(in *Inputs) {
		in.Secret = func(string, string) (*corev1.Secret, error) { panic("read outside the allowed namespaces") }
	})
	assert.Contains(t, describe(problems), "error: spec.configuration.users[u/k8s_secret_password]: Secret other/s is in another namespace")
}

func TestVariables(t *testing.T) {
	text := chi(`configuration: {users: {u/password: x, u/quota: ` + fromSecret("s", "a") + `}, settings: {s3/my-key: ` + fromSecret("s", "a") + `},
		clusters: [{name: c, secret: {auto: yes}, layout: {shards: [
			{settings: {k: ` + fromSecret("s", "a") + `}}, {settings: {k: ` + fromSecret("s", "b") + `}}]}}]}`)
	inst := mustRun(t, text+secret(`name: s`, `a: one, b: two`))
	var names []string
	for _, variable := range inst.Env {
		names = append(names, variable.Name)
	}
	second := inst.Hosts[1].Settings["k"].FromEnv
	assert.Equal(t, []string{"CONFIGURATION_USERS_U_QUOTA", "CONFIGURATION_SETTINGS_S3_MYKEY", "CONFIGURATION_SETTINGS_K", second, clusterSecretVariable}, names)
	assert.Equal(t, "b", inst.Env[3].ValueFrom.SecretKeyRef.Key)
	assert.Equal(t, "demo-c-auto-secret", inst.Clusters[0].GeneratedSecret)
	assert.Len(t, inst.EnvDigest, 8)
	assert.NotEqual(t, inst.EnvDigest, mustRun(t, text+secret(`name: s`, `a: one, b: changed`)).EnvDigest)
	assert.Equal(t, inst.EnvDigest, mustRun(t, text+secret(`name: s`, `a: one, b: two, unread: x`)).EnvDigest)

	assert.Equal(t, "CONFIGURATION_USERS_USER_SECRET_REF_PASSWORD_DOUBLE_SHA1_HEX_PA_C3AB4E86B0CB4C8A5072E62982152620",
		variableName("CONFIGURATION_USERS_user_secret_ref_password_double_sha1_hex/password_double_sha1_hex"))
}

func TestClustersShareTheFirstSecret(t *testing.T) {
	inst, problems := run(t, configured(`clusters: [{name: a, secret: `+fromSecret("s", "k")+`}, {name: b, secret: `+fromSecret("other", "k")+`}]`)+
		secret(`name: s`, `k: shared`))
	require.Len(t, inst.Env, 1)
	assert.Equal(t, "s", inst.Env[0].ValueFrom.SecretKeyRef.Name)
	assert.Equal(t, &model.Value{FromEnv: clusterSecretVariable}, inst.Clusters[1].Secret)
	assert.Contains(t, inst.Confidential, "shared")
	assert.Contains(t, describe(problems), "clusters[1].secret.valueFrom.secretKeyRef: has no effect")
}

func TestCredentialsAreListedAndNeverQuoted(t *testing.T) {
	inst := mustRun(t, chi(`configuration: {users: {u/password: marker1}, settings: {s3/secret_access_key: marker2, x: `+fromSecret("s", "k")+`},
		files: {a.xml: "<c><password>marker4</password></c>"}, zookeeper: {nodes: [{host: z}], identity: "me:marker5"},
		clusters: [{name: c, secret: {value: marker6}}]}`)+secret(`name: s`, `k: marker3`))
	assert.ElementsMatch(t, []string{hashOf("marker1").Texts[0], "me:marker5", "marker1", "marker2", "marker3", "marker4", "marker5", "marker6"}, inst.Confidential)

	_, problems := run(t, chi(`configuration: {
		users: {a/password_sha256_hex: marker, b/k8s_secret_password: marker, c/password: [marker, marker], d/k8s_secret_password_sha256_hex: s/k},
		settings: {password: "marker&amp;\x01", tcp_port: marker}, files: {a.xml: "<c>a&marker</c>"},
		zookeeper: {identity: "marker\x01"}, clusters: [{name: c, secret: {value: "marker\x01"}}]}`)+secret(`name: s`, `k: marker`))
	require.Equal(t, 9, strings.Count(describe(problems), "error: "), describe(problems))
	assert.NotContains(t, describe(problems), "marker")
}
