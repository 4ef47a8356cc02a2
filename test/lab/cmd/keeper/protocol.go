package main

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"sync"
)

// A request starts with its id and operation; a reply with that id, a transaction id and an error code.
const (
	requestHeader = 8
	replyHeader   = 16
	maxPacket     = 64 << 20

	opExists   = 3
	opGetData  = 4
	opReconfig = 16

	// A watch event has this id, and its type and state before its path.
	eventID     = 0xffffffff
	eventHeader = replyHeader + 8

	keeperConfigPath    = "/keeper/config"
	zooKeeperConfigPath = "/zookeeper/config"
)

type errorCode int32

const (
	errNone          errorCode = 0
	errUnimplemented errorCode = -6
	errBadArguments  errorCode = -8
)

type reconfigRequest struct {
	joining, leaving string
	// incremental is false for a request with a full member list or a version to check.
	incremental bool
}

// translator rewrites the packets of one session where Keeper and ZooKeeper differ.
type translator struct {
	reconfigure func(reconfigRequest) errorCode
	// awaited maps the id of each request whose reply holds the membership to the code to answer with.
	awaited sync.Map
}

func (t *translator) request(packet []byte) []byte {
	if len(packet) < requestHeader {
		return packet
	}
	id, operation := binary.BigEndian.Uint32(packet), binary.BigEndian.Uint32(packet[4:])
	first, rest := cutField(packet[requestHeader:])
	switch {
	case operation == opReconfig:
		leaving, rest := cutField(rest)
		members, version := cutField(rest)
		anyVersion := len(version) == 8 && int64(binary.BigEndian.Uint64(version)) == -1
		t.awaited.Store(id, t.reconfigure(reconfigRequest{joining: first, leaving: leaving, incremental: members == "" && anyVersion}))
		// A read takes its place, which keeps the replies in order and has a reply of the same shape.
		return readConfig(id, opGetData, []byte{0})
	case first == keeperConfigPath && operation == opGetData:
		t.awaited.Store(id, errNone)
		return readConfig(id, operation, rest)
	case first == keeperConfigPath && operation == opExists:
		return readConfig(id, operation, rest)
	}
	return packet
}

func readConfig(id, operation uint32, watch []byte) []byte {
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, id), operation)
	return append(appendField(header, []byte(zooKeeperConfigPath)), watch...)
}

func (t *translator) reply(packet []byte) []byte {
	if len(packet) < eventHeader {
		return packet
	}
	id := binary.BigEndian.Uint32(packet)
	if id == eventID {
		if path, _ := cutField(packet[eventHeader:]); path == zooKeeperConfigPath {
			return appendField(packet[:eventHeader], []byte(keeperConfigPath))
		}
	}
	code, awaited := t.awaited.LoadAndDelete(id)
	if !awaited {
		return packet
	}
	if code != errNone {
		return binary.BigEndian.AppendUint32(packet[:replyHeader-4], uint32(code.(errorCode)))
	}
	config, stat := cutField(packet[replyHeader:])
	members := parseZooKeeperMembers(config).lines(member.forKeeper)
	return append(appendField(slices.Clone(packet[:replyHeader]), []byte(members)), stat...)
}

func readPacket(from io.Reader) ([]byte, error) {
	var length uint32
	if err := binary.Read(from, binary.BigEndian, &length); err != nil {
		return nil, fmt.Errorf("read a packet's length: %w", err)
	}
	if length > maxPacket {
		return nil, fmt.Errorf("read a packet: %d bytes are too many", length)
	}
	packet := make([]byte, length)
	if _, err := io.ReadFull(from, packet); err != nil {
		return nil, fmt.Errorf("read a packet: %w", err)
	}
	return packet, nil
}

// cutField splits off a field that starts with its length. A null or truncated one reads as empty.
func cutField(data []byte) (field string, rest []byte) {
	if len(data) < 4 {
		return "", nil
	}
	length := min(max(int(int32(binary.BigEndian.Uint32(data))), 0), len(data)-4)
	return string(data[4 : 4+length]), data[4+length:]
}

func appendField(data, field []byte) []byte {
	return append(binary.BigEndian.AppendUint32(data, uint32(len(field))), field...)
}
