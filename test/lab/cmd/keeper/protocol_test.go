package main

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"
)

// packet encodes strings as fields, and numbers as they are.
func packet(t *testing.T, values ...any) []byte {
	t.Helper()
	var data []byte
	for _, value := range values {
		if field, ok := value.(string); ok {
			data = appendField(data, []byte(field))
			continue
		}
		var err error
		data, err = binary.Append(data, binary.BigEndian, value)
		require.NoError(t, err)
	}
	return data
}

const (
	requestID = int32(7)
	zxid      = int64(42)
)

func TestKeeperConfigIsReadFromZooKeepers(t *testing.T) {
	var session translator
	require.Equal(t, packet(t, requestID, int32(opGetData), zooKeeperConfigPath, true),
		session.request(packet(t, requestID, int32(opGetData), keeperConfigPath, true)))

	reply := packet(t, requestID, zxid, errNone, members(0).lines(member.forZooKeeper), "stat")
	require.Equal(t, packet(t, requestID, zxid, errNone, "server.0=k0:9444;participant;1", "stat"), session.reply(reply))
	require.Equal(t, reply, session.reply(reply), "only the awaited reply is translated")

	event := func(path string) []byte { return packet(t, int32(-1), zxid, errNone, int32(3), int32(3), path) }
	require.Equal(t, event(keeperConfigPath), session.reply(event(zooKeeperConfigPath)))
}

func TestReconfigNeverReachesZooKeeper(t *testing.T) {
	for version, incremental := range map[int64]bool{-1: true, 5: false} {
		var seen reconfigRequest
		session := translator{reconfigure: func(r reconfigRequest) errorCode { seen = r; return errBadArguments }}
		const null = int32(-1)
		require.Equal(t, packet(t, requestID, int32(opGetData), zooKeeperConfigPath, false),
			session.request(packet(t, requestID, int32(opReconfig), null, "2", null, version)))
		require.Equal(t, reconfigRequest{leaving: "2", incremental: incremental}, seen)
		require.Equal(t, packet(t, requestID, zxid, errBadArguments), session.reply(packet(t, requestID, zxid, errNone, "config", "stat")))
	}
}
