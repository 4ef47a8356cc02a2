package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
)

const (
	java           = "/usr/lib/jvm/java-17-openjdk-amd64/bin/java"
	javaOptions    = "/usr/share/zookeeper/java.options"
	requestTimeout = 5 * time.Second
)

// The limits are in ticks, and generous because the lab's machine is often short of CPU. Syncing is
// off because a killed pod loses nothing that its kernel has been given.
const zooKeeperTuning = `tickTime=500
initLimit=16
syncLimit=20
connectToLeaderLimit=4
forceSync=no
preAllocSize=1024
maxClientCnxns=0
standaloneEnabled=false
reconfigEnabled=true
quorumListenOnAllIPs=true
admin.enableServer=false
4lw.commands.whitelist=srvr,mntr
`

// zooKeeper is this pod's ZooKeeper server, which only the adapter talks to.
type zooKeeper struct {
	settings settings
	port     int
	// password is that of the only user who may reconfigure.
	password string
}

func newZooKeeper(s settings, self member) zooKeeper {
	return zooKeeper{settings: s, port: self.Port + clientOffset, password: rand.Text()}
}

func (z zooKeeper) address() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(z.port)) }

func (z zooKeeper) file(name string) string { return filepath.Join(z.settings.snapshotFolder, name) }

// stored returns the committed membership and the file that holds it, or nothing on an empty node.
// ZooKeeper writes a file for each version, and names it after that.
func (z zooKeeper) stored() (members membership, file string, err error) {
	entries, err := os.ReadDir(z.settings.snapshotFolder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, "", fmt.Errorf("find the stored membership: %w", err)
	}
	var newest uint64
	for _, entry := range entries {
		if version, err := strconv.ParseUint(strings.TrimPrefix(entry.Name(), "zoo.cfg.dynamic."), 16, 64); err == nil && version > newest {
			newest, file = version, z.file(entry.Name())
		}
	}
	if file == "" {
		return nil, "", nil
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, "", fmt.Errorf("read the stored membership: %w", err)
	}
	return parseZooKeeperMembers(string(content)), file, nil
}

// configure makes ZooKeeper start from the stored membership, or else from seed. ZooKeeper cannot
// start outside its own membership, so a node that is not yet, or no longer, a member lists itself too.
func (z zooKeeper) configure(seed membership, self member) error {
	stored, membersFile, err := z.stored()
	if err != nil {
		return err
	}
	files := map[string]string{"myid": strconv.Itoa(self.ID)}
	if !stored.has(self.ID) {
		if stored != nil {
			seed = stored
		}
		membersFile = z.file("seed")
		files["seed"] = seed.with(self).lines(member.forZooKeeper)
	}
	s := z.settings
	files["zoo.cfg"] = zooKeeperTuning + fmt.Sprintf(
		"dataDir=%s\ndataLogDir=%s\nminSessionTimeout=%d\nmaxSessionTimeout=%d\ndynamicConfigFile=%s\n",
		s.snapshotFolder, s.logFolder, min(s.minSessionMS, s.maxSessionMS), s.maxSessionMS, membersFile)
	if err := os.MkdirAll(s.snapshotFolder, 0o755); err != nil {
		return fmt.Errorf("create the snapshot folder: %w", err)
	}
	for name, content := range files {
		if err := os.WriteFile(z.file(name), []byte(content), 0o644); err != nil {
			return fmt.Errorf("configure ZooKeeper: %w", err)
		}
	}
	return nil
}

// run returns only when the server has exited.
func (z zooKeeper) run(ctx context.Context) error {
	level := "error"
	if z.settings.verbose {
		level = "info"
	}
	command := exec.CommandContext(ctx, java, "@"+javaOptions, "-cp", "/usr/share/zookeeper/*",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel="+level,
		"-Dzookeeper.DigestAuthenticationProvider.superDigest="+zk.DigestACL(0, "super", z.password)[0].ID,
		"org.apache.zookeeper.server.quorum.QuorumPeerMain", z.file("zoo.cfg"))
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	if err := command.Run(); err != nil {
		return fmt.Errorf("run ZooKeeper: %w", err)
	}
	return errors.New("ZooKeeper has exited")
}

// ask sends a four-letter command and splits each line of the reply. A server that is starting or has
// no quorum gives no fields.
func (z zooKeeper) ask(ctx context.Context, command, separator string) map[string]string {
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", z.address())
	if err != nil {
		return nil
	}
	defer func() { _ = connection.Close() }()
	_ = connection.SetDeadline(time.Now().Add(requestTimeout))
	_, _ = io.WriteString(connection, command)
	reply, _ := io.ReadAll(connection)
	fields := map[string]string{}
	for line := range strings.Lines(string(reply)) {
		if key, value, found := strings.Cut(line, separator); found {
			fields[key] = strings.TrimSpace(value)
		}
	}
	return fields
}

// position is the last transaction's id. Until a new leader's first write its followers still report
// one of the previous epoch, which would look like a great lag.
func (z zooKeeper) position(srvr map[string]string) uint64 {
	last, _ := strconv.ParseUint(srvr["Zxid"], 0, 64)
	epoch, _ := os.ReadFile(z.file("version-2/currentEpoch"))
	return max(last, uint64(digits(string(epoch)))<<32)
}

// reconfigure hangs up and leaves its session to expire, since closing it would be a write.
func (z zooKeeper) reconfigure(ctx context.Context, joining, leaving []string) error {
	ctx, hangUp := context.WithTimeout(ctx, requestTimeout)
	defer hangUp()
	dial := func(network, address string, _ time.Duration) (net.Conn, error) {
		connection, err := new(net.Dialer).DialContext(ctx, network, address)
		if err == nil {
			context.AfterFunc(ctx, func() { _ = connection.Close() })
		}
		return connection, err
	}
	session, _, err := zk.Connect([]string{z.address()}, requestTimeout, zk.WithDialer(dial), zk.WithLogger(silence{}))
	if err != nil {
		return fmt.Errorf("connect to ZooKeeper: %w", err)
	}
	context.AfterFunc(ctx, func() { time.AfterFunc(requestTimeout, session.Close) })
	if err := session.AddAuth("digest", []byte("super:"+z.password)); err != nil {
		return fmt.Errorf("log in to ZooKeeper: %w", err)
	}
	// A change of leader closes the connection before the reply; callers look at the outcome.
	if _, err := session.IncrementalReconfig(joining, leaving, -1); err != nil && !errors.Is(err, zk.ErrConnectionClosed) {
		return fmt.Errorf("reconfigure ZooKeeper: %w", err)
	}
	return nil
}

type silence struct{}

func (silence) Printf(string, ...any) {}
