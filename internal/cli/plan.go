package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/hearth-operator/hearth/internal/problem"
)

func planCommand(cluster clientcmd.ClientConfig) *cobra.Command {
	command := &cobra.Command{
		Use:   "plan [NAME] [-f FILE]",
		Short: "Show what the operator would do, changing nothing",
		Long: `Show what the operator would adopt, create, reload, restart, resize, delete or refuse, in what order, and because of
which field. With -f, as if the files were applied. It only reads, and works before Hearth is installed.

Exit status: 0 for no change, 1 for an error, 2 for safe changes, 3 for a destructive or refused one.`,
		Example: "  hearth plan -n analytics -f events.yaml\n  hearth plan -A --config altinity/config.yaml",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return errors.New("plan takes one NAME at most; give each file with its own -f")
			}
			return nil
		},
		ValidArgsFunction: onlyFirst(completeInstallations(cluster, bothKinds...)),
	}
	files := addFileFlags(command, `a file, a folder, or "-" for standard input`)
	command.Flags().StringVar(&files.operatorNamespace, "operator-namespace", "",
		"where Hearth is to run, for installations that none manages (default: that of one that watches them, else kube-system)")
	configFile := command.Flags().String("config", "", "the configuration file that Hearth is to have, with its folders beside it")
	everywhere := command.Flags().BoolP("all-namespaces", "A", false, "plan the installations of all namespaces")
	output := addFormatFlag(command, "text")
	command.RunE = func(command *cobra.Command, args []string) error {
		c, namespace, err := connect(cluster)
		if err != nil {
			return err
		}
		s, err := selectInstallations(namespace, args, bothKinds...)
		if err != nil {
			return err
		}
		if *everywhere {
			s.namespace = ""
		}
		files.namespace = namespace
		in, err := loadEdits(command, files)
		if err != nil {
			return err
		}
		p := newPlanner(c, in, files.operatorNamespace, *configFile)
		p.inventory = proxiedInventory(cluster)
		result, err := p.planAll(command.Context(), s, len(files.files) > 0)
		if err != nil {
			return err
		}
		if output.json {
			err = writeJSON(command.OutOrStdout(), result)
		} else {
			result.print(command.OutOrStdout())
		}
		if err == nil && result.Verdict != unchanged {
			return exitStatus(verdicts[result.Verdict])
		}
		return err
	}
	return command
}

// loadEdits reads the files, if there are any, and fails on what kubectl would not apply.
func loadEdits(command *cobra.Command, files *inputFlags) (*inputs, error) {
	if len(files.files) == 0 {
		return &inputs{}, checkLabel("--operator-namespace", cmp.Or(files.operatorNamespace, defaultOperatorNamespace))
	}
	in, err := files.load(command, nil)
	if err != nil {
		return nil, err
	}
	for _, finding := range distinct(in.findings) {
		fmt.Fprintln(command.ErrOrStderr(), finding)
	}
	switch {
	case count(in.findings, problem.Error) > 0:
		return nil, errReported
	case len(in.documents) == 0:
		return nil, errors.New("the input holds no installation, template, Secret or operator configuration")
	}
	return in, nil
}

// planAll plans the selected installations; with files, those that the files may bear on.
func (p *planner) planAll(ctx context.Context, s selection, withFiles bool) (planReport, error) {
	var objects []*unstructured.Unstructured
	namespaces := []string{s.namespace}
	if withFiles {
		objects = slices.Concat(p.files.objects(kindInstallation), p.files.objects(kindKeeper))
		objects = slices.DeleteFunc(objects, func(object *unstructured.Unstructured) bool { return !s.has(object) })
		if s.namespace != "" && s.name == "" {
			namespaces = p.files.reach(s.namespace)
		}
	}
	for _, namespace := range namespaces {
		live, err := selection{kinds: s.kinds, namespace: namespace, name: s.name}.list(ctx, p.client)
		if err != nil {
			return planReport{}, err
		}
		objects = append(objects, live...)
	}
	slices.SortFunc(objects, func(a, b *unstructured.Unstructured) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()), cmp.Compare(a.GetKind(), b.GetKind()))
	})
	objects = slices.CompactFunc(objects, func(a, b *unstructured.Unstructured) bool { return nameOf(a) == nameOf(b) })
	if len(objects) == 0 && s.name != "" {
		return planReport{}, s.missing()
	}
	report := planReport{Verdict: unchanged, Installations: []installationPlan{}, place: s.place()}
	for _, object := range objects {
		one, err := p.plan(ctx, object)
		if err != nil {
			return planReport{}, fmt.Errorf("plan %s: %w", title(object), err)
		}
		report.add(one)
	}
	return report, nil
}

// reach returns the namespaces whose other installations may read something that the files hold.
func (in *inputs) reach(current string) []string {
	var namespaces []string
	for _, document := range in.documents {
		switch document.Object.GetKind() {
		case kindSecret:
			namespaces = append(namespaces, document.Object.GetNamespace())
		case kindTemplate, kindConfiguration:
			namespaces = append(namespaces, document.Object.GetNamespace(), current)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(namespaces)))
}

// locate gives a problem its file and line, where the files have its resource.
func (in *inputs) locate(object *unstructured.Unstructured, p problem.Problem) string {
	document := in.latest[cmp.Or(p.Object, nameOf(object))]
	if document == nil {
		return p.String()
	}
	p.Object = ""
	return fmt.Sprintf("%s:%d: %s", document.File, document.Line(p.Path), p)
}
