package schema

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/hearth-operator/hearth/internal/model"
)

func defined(name, engine, body string) *table {
	return &table{tableName: tableName{"d", name}, UUID: "id-" + name, Engine: engine, Definition: definition{lex("CREATE TABLE d.`" + name + "` " + body)}}
}

func namesOf(batches ...[]*table) [][]string {
	names := make([][]string, len(batches))
	for i, batch := range batches {
		for _, t := range batch {
			names[i] = append(names[i], t.Table)
		}
	}
	return names
}

func sample() []*table {
	tables := []*table{
		defined("after", "View", "AS SELECT * FROM d.consumer"),
		defined("consumer", "MaterializedView", "TO d.local AS SELECT * FROM d.queue"),
		defined("queue", "Kafka", "ENGINE = Kafka"),
		defined("lookup", "Log", "(x UInt8 DEFAULT dictGet('d.dict', 'y', 1)) ENGINE = Log"),
		defined("dict", "Dictionary", "SOURCE(CLICKHOUSE(TABLE 'spread'))"),
		defined("spread", "Distributed", "ENGINE = Distributed(c, d, local, rand())"),
		defined("local", "MergeTree", "ENGINE = MergeTree"),
		defined("view", "MaterializedView", "ENGINE = Log AS SELECT * FROM d.local"),
		defined(".inner_id.id-view", "Log", "ENGINE = Log"),
	}
	tables[4].NeedDatabases, tables[4].NeedTables = []string{"d"}, []string{"spread"}
	linkOwners(tables)
	return tables
}

func TestOrder(t *testing.T) {
	tables := sample()
	early, late := dependencies(tables).order(tables)
	assert.Equal(t, [][]string{{"queue", "local", ".inner_id.id-view"}, {"spread", "view"}, {"dict"}, {"lookup"}}, namesOf(early...))
	assert.Equal(t, [][]string{{"consumer"}, {"after"}}, namesOf(late...))
	assert.Equal(t, tableName{"d", ".inner.view"}, tables[8].identity())
}

func TestDistributedScope(t *testing.T) {
	src := selectSource(map[string]database{"d": {Name: "d"}, "unused": {Name: "unused"}}, sample(), model.SchemaDistributed)
	assert.Equal(t, [][]string{{"spread", "local"}}, namesOf(src.tables))
	assert.Len(t, src.databases, 1)
	src = selectSource(map[string]database{"d": {Name: "d", Engine: "Replicated"}}, sample(), model.SchemaDistributed)
	assert.Len(t, src.tables, len(sample()))
}

func TestEveryTableComesOnceAndAfterItsNeeds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		circles, count := rapid.Bool().Draw(t, "circles"), rapid.IntRange(1, 12).Draw(t, "count")
		var tables []*table
		for i := range count {
			body := "AS SELECT 1"
			for _, needed := range rapid.SliceOfN(rapid.IntRange(0, count-1), 0, 3).Draw(t, "needs") {
				if circles || needed > i {
					body += fmt.Sprintf(" JOIN d.t%d", needed)
				}
			}
			tables = append(tables, defined(fmt.Sprint("t", i), rapid.SampledFrom([]string{"View", "MaterializedView", "Kafka"}).Draw(t, "engine"), body))
		}
		g := dependencies(tables)
		batches := slices.Concat(g.order(tables))
		assert.ElementsMatch(t, tables, slices.Concat(batches...))
		for i, batch := range batches {
			for _, one := range batch {
				assert.True(t, circles || len(without(g[one], slices.Concat(batches[:i]...))) == 0, one.Table)
			}
		}
	})
}

func TestUncovered(t *testing.T) {
	p := func(partition string, first, last int64) part {
		return part{Partition: partition, First: first, Last: last, Rows: 1}
	}
	for name, c := range map[string]struct {
		wanted, held []part
		want         int
	}{
		"merged there":      {[]part{p("a", 0, 0), p("a", 1, 1)}, []part{p("a", 0, 5)}, 0},
		"merged here":       {[]part{p("a", 0, 2)}, []part{p("a", 0, 1), p("a", 2, 2)}, 0},
		"a gap":             {[]part{p("a", 0, 2)}, []part{p("a", 0, 0), p("a", 2, 2)}, 1},
		"the end":           {[]part{p("a", 0, 2), p("a", 3, 3)}, []part{p("a", 0, 1)}, 2},
		"another partition": {[]part{p("b", 0, 0), p("c", 0, 0)}, []part{p("a", 0, 9), p("c", 0, 0)}, 1},
		"an empty part":     {[]part{{Partition: "a"}}, nil, 0},
	} {
		assert.Equal(t, c.want, uncovered(c.wanted, c.held), name)
	}
}
