package sim

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/model"
)

// happening is an edit or a fault. Its number picks a value, a host or a duration.
type happening struct {
	name string
	do   func(w *world, number int)
}

func editing(name string, change func(s *spec, number int)) happening {
	return happening{name, func(w *world, number int) { w.edit(func(s *spec) { change(s, number) }) }}
}

func striking(name string, strike func(w *world, n *node)) happening {
	return happening{name, func(w *world, number int) {
		if hosts := w.hosts(); len(hosts) > 0 {
			n := pick(hosts, number)
			w.logf("it strikes %s", n.host)
			strike(w, n)
		}
	}}
}

func pick[T any](among []T, number int) T {
	return among[number%len(among)]
}

func seconds(number int) time.Duration {
	return time.Duration(number) * time.Second
}

var versions = []string{oldVersion, middleVersion, newVersion}

// happenings returns what may happen to an installation of a kind.
func happenings(keeper bool) []happening {
	if keeper {
		return slices.Concat(commonEdits, keeperEdits, keeperEdits, commonFaults)
	}
	return slices.Concat(commonEdits, clickHouseEdits, commonFaults, clickHouseFaults)
}

var commonEdits = []happening{
	editing("change a restart setting", func(s *spec, _ int) { s.Restart++ }),
	editing("change a reloadable setting", func(s *spec, _ int) { s.Reload++ }),
	editing("change the image", func(s *spec, n int) { s.Version = pick(versions, n) }),
	editing("upgrade with new settings", func(s *spec, _ int) { s.Version, s.NewSetting, s.NewProfile = newVersion, true, !s.Keeper }),
	editing("downgrade without them", func(s *spec, _ int) { s.Version, s.NewSetting, s.NewProfile = oldVersion, false, false }),
	editing("make a mistake", func(s *spec, n int) {
		s.Flaw = pick([]flaw{fatalWithData, unknownSetting, missingImage, rejectedPod}, n)
	}),
	editing("correct the spec", func(s *spec, _ int) { s.correct() }),
	editing("change a label", func(s *spec, _ int) { s.Label++ }),
	editing("change a pod annotation", func(s *spec, _ int) { s.PodAnnotation++ }),
	editing("stop or start", func(s *spec, _ int) { s.Stop = !s.Stop }),
	editing("change taskID", func(s *spec, _ int) { s.Task++ }),
	editing("grow the volumes", func(s *spec, _ int) { s.Size++ }),
	{"reconfigure the operator", (*world).reconfigureOperator},
}

var keeperEdits = []happening{
	editing("resize the ensemble", func(s *spec, n int) { s.Replicas = pick([]int{1, 3, 5}, n) }),
	editing("resize the ensemble by two", func(s *spec, n int) { s.Replicas = map[int]int{1: 3, 3: 1 + n%2*4, 5: 3}[s.Replicas] }),
}

var clickHouseEdits = []happening{
	editing("change the users", func(s *spec, _ int) { s.Password++ }),
	editing("add or drop a new profile setting", func(s *spec, _ int) { s.NewProfile = !s.NewProfile }),
	editing("make a subtle mistake", func(s *spec, n int) { s.Flaw = pick([]flaw{fatalInShard, fatalReload, unknownProfile}, n) }),
	editing("scale the replicas", func(s *spec, n int) { s.Replicas = 1 + n%min(maxReplicas, 6/s.Shards) }),
	editing("scale the shards", func(s *spec, n int) { s.Shards = 1 + n%min(maxShards, 6/s.Replicas) }),
	{"consent to data loss", func(w *world, _ int) { w.consent() }},
}

var commonFaults = []happening{
	striking("evict a pod", func(w *world, n *node) { _ = w.remove(n.pod, false) }),
	striking("kill a process", func(w *world, n *node) {
		if n.server != nil {
			w.kills++
			w.exit(n)
		}
	}),
	striking("evict a pod that then loads slowly", func(w *world, n *node) {
		w.slow[n.host] = true
		_ = w.remove(n.pod, false)
	}),
	striking("lose a volume", (*world).loseVolume),
	striking("cut the operator off from a host", func(w *world, n *node) { w.cutUntil[n.host] = w.after(20, 50) }),
	{"delete a child", (*world).deleteChild},
	{"edit a child", (*world).editChild},
	{"let the cache lag", func(w *world, n int) { w.staleUntil = w.now.Add(seconds(20 + n)) }},
	{"fail some requests", func(w *world, n int) {
		for range 4 {
			w.mishaps[w.requests+1+w.rng.IntN(n+4)] = pick([]mishap{refuse, loseAnswer}, w.rng.IntN(2))
		}
	}},
	{"kill the operator soon", func(w *world, n int) {
		w.mishaps[w.requests+1+n], w.downtime = crashAfter, seconds(pick([]int{1, 5, 45}, w.rng.IntN(3)))
	}},
}

var clickHouseFaults = []happening{
	striking("insert into a plain table", func(w *world, n *node) {
		if w.serves(n) && w.diskOf(n).schema {
			w.diskOf(n).plain |= w.nextInsert()
		}
	}),
	{"let replication lag", func(w *world, n int) { w.lagUntil = w.now.Add(seconds(10 + n)) }},
	{"take Keeper away", func(w *world, n int) { w.readOnlyUntil = w.now.Add(seconds(10 + n)) }},
}

func (s *spec) correct() {
	if s.Flaw = ""; s.mismatched() {
		s.NewSetting, s.NewProfile = false, false
	}
}

func (w *world) consent() {
	w.annotations, w.operator.woken = consentToAll(), true
}

// reconfigureOperator makes a change that needs a restart which no owner asked for.
func (w *world) reconfigureOperator(number int) {
	if w.config.TerminationGracePeriod++; number%2 == 1 {
		files := model.Files{"site.xml": fmt.Sprintf("<clickhouse><!-- %d --></clickhouse>", w.config.TerminationGracePeriod)}
		w.config.ClickHouseFiles.Common, w.config.KeeperFiles.Common = files, files
	}
	w.resolve()
	w.configEdited()
}

func (w *world) loseVolume(n *node) {
	claim := w.api.Claims[claimOf(n.host)]
	if claim == nil || w.spec.Keeper && !w.survivesLoss() {
		return
	}
	w.endangered |= w.diskOf(n).replicated | w.diskOf(n).plain
	n.server = nil
	_ = w.remove(claim, false)
	_ = w.remove(n.pod, false)
}

func (w *world) deleteChild(number int) {
	children := w.api.owned()
	if len(children) == 0 {
		return
	}
	child := pick(children, number)
	_, isSet := w.api.StatefulSets[child.GetName()]
	isSet = isSet && child == client.Object(w.api.StatefulSets[child.GetName()])
	if isSet && !w.spec.has(child.GetName()) {
		return // Whoever deletes a leaving host by hand has taken its removal over.
	}
	orphan := isSet && w.rng.IntN(2) == 0
	w.logf("it strikes %T %s, orphaning: %t", child, child.GetName(), orphan)
	w.guarded, w.struck = w.guarded && !isSet, append(w.struck, child.GetName())
	_ = w.remove(child, orphan)
}

func (w *world) editChild(number int) {
	if len(w.api.StatefulSets) == 0 || len(w.api.Secrets) == 0 || len(w.api.Services) == 0 {
		return
	}
	const edits = 5
	set, secret := pick(sorted(w.api.StatefulSets), number/edits).DeepCopy(), clone(pick(sorted(w.api.Secrets), w.rng.IntN(16)))
	set.Generation++
	var edited client.Object = set
	switch number % edits {
	case 0:
		set.Spec.Template.Annotations["kubectl.kubernetes.io/restartedAt"], w.asked = w.now.String(), true
	case 1:
		set.Spec.Template.Spec.Containers[0].Image, w.asked = "server:"+strayVersion, true
	case 2:
		set.Spec.Replicas = new(int32(0))
	case 3:
		if isAccess(secret) {
			return
		}
		edited, secret.Data = secret, maps.Clone(secret.Data)
		secret.Data["by-hand.txt"] = []byte("note")
	default:
		service := clone(pick(sorted(w.api.Services), number/edits))
		edited, service.Spec.Selector = service, with(service.Spec.Selector, "by", "hand")
	}
	w.logf("edit %d strikes %T %s", number%edits, edited, edited.GetName())
	w.write(edited, false)
}
