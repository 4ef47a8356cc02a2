package revision

import (
	"regexp"
	"strings"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
)

// The Keeper file has two entries. A server reconnects to new addresses when it reloads, but reads
// the root and the DDL queue's place only at start.
var (
	zookeeperNodes = Entry{Path: "zookeeper/nodes", file: render.ZookeeperFile, key: "nodes"}
	zookeeperPaths = Entry{Path: "zookeeper/root", file: render.ZookeeperFile, key: "root"}

	// Text is escaped in this file, so these tags can only be markup.
	zookeeperRoot = regexp.MustCompile(`(?s)<root>.*?</root>`)
)

func parseZookeeper(text string) (parsed, bool) {
	const opening = "<zookeeper>"
	begin, end := strings.Index(text, opening)+len(opening), strings.LastIndex(text, "</zookeeper>")
	if begin < len(opening) || end < begin {
		return parsed{}, false
	}
	head, body, tail := text[:begin], text[begin:end], text[end:]
	nodes := strings.Join(zookeeperRoot.Split(body, -1), "")
	return parsed{values: map[Entry]model.Value{
		zookeeperNodes: model.Text(nodes),
		zookeeperPaths: model.Text(head, zookeeperRoot.FindString(body), tail),
	}}, true
}

func writeZookeeper(file parsed) string {
	paths := file.values[zookeeperPaths].Texts
	return paths[0] + file.values[zookeeperNodes].Texts[0] + paths[1] + paths[2]
}
