package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	chkv1 "github.com/hearth-operator/hearth/api/keeper/v1"
	"github.com/hearth-operator/hearth/internal/decode"
	"github.com/hearth-operator/hearth/internal/manifest"
	"github.com/hearth-operator/hearth/internal/problem"
)

const defaultOperatorNamespace = "kube-system"

// inputFlags are those of the commands that read manifests.
type inputFlags struct {
	files                        []string
	recursive                    bool
	namespace, operatorNamespace string
}

// addFileFlags adds those that name the files.
func addFileFlags(command *cobra.Command, usage string) *inputFlags {
	var f inputFlags
	command.Flags().StringArrayVarP(&f.files, "filename", "f", nil, usage)
	command.Flags().BoolVarP(&f.recursive, "recursive", "R", false, "read the subfolders of folders too")
	cobra.CheckErr(command.MarkFlagFilename("filename", "yaml", "yml", "json"))
	return &f
}

func addInputFlags(command *cobra.Command) *inputFlags {
	f := addFileFlags(command, `a file, a folder, or "-" for standard input; further ones may follow as arguments`)
	flags := command.Flags()
	flags.StringVarP(&f.namespace, "namespace", "n", "default", "the namespace of objects that name none")
	flags.StringVar(&f.operatorNamespace, "operator-namespace", "",
		"where the operator runs, whose auto templates apply everywhere (default: that of the first operator configuration, else kube-system)")
	return f
}

// inputs stands in for a cluster that holds the objects of some files.
type inputs struct {
	operatorNamespace string
	// documents are those of the kinds that Hearth reads, in order.
	documents []*manifest.Document
	// latest holds the last document of each name, which is the one that kubectl apply would leave.
	latest   map[string]*manifest.Document
	secrets  map[string]*corev1.Secret
	findings []manifest.Finding
}

func (f *inputFlags) load(command *cobra.Command, args []string) (*inputs, error) {
	paths := slices.Concat(f.files, args)
	if len(paths) == 0 {
		return nil, errors.New(`no input; give -f FILE, -f FOLDER or -f - for standard input`)
	}
	if err := errors.Join(checkLabel("--namespace", f.namespace),
		checkLabel("--operator-namespace", cmp.Or(f.operatorNamespace, defaultOperatorNamespace))); err != nil {
		return nil, err
	}
	documents, findings := manifest.Loader{Stdin: command.InOrStdin(), Recursive: f.recursive}.Load(paths...)
	if len(documents) == 0 && count(findings, problem.Error) == 0 {
		return nil, errors.New("the input holds no objects")
	}
	in := &inputs{latest: map[string]*manifest.Document{}, secrets: map[string]*corev1.Secret{}, findings: findings}
	for _, document := range documents {
		in.add(document, f.namespace)
	}
	in.operatorNamespace = f.operatorNamespace
	for _, configuration := range in.objects(kindConfiguration) {
		in.operatorNamespace = cmp.Or(in.operatorNamespace, configuration.GetNamespace())
	}
	in.operatorNamespace = cmp.Or(in.operatorNamespace, defaultOperatorNamespace)
	return in, nil
}

func (in *inputs) add(document *manifest.Document, namespace string) {
	object := document.Object
	kind, problems := identify(object)
	in.report(document, problems)
	if kind == "" {
		return
	}
	in.report(document, document.Problems)
	// Read as what was meant, its other problems come out in the same run.
	object.SetKind(kind)
	object.SetAPIVersion(cmp.Or(apiVersions[kind], "v1"))
	in.report(document, asSubmitted(object, namespace))

	in.report(document, checkName(object))

	name := nameOf(object)
	if earlier := in.latest[name]; earlier != nil {
		in.report(document, problem.List{{
			Severity: problem.Warning, Path: "metadata.name", Fix: "rename one if both are to be applied",
			Message: fmt.Sprintf("replaces the %s of the same name at %s:%d", kind, earlier.File, earlier.Line("metadata.name")),
		}})
	}
	in.documents, in.latest[name] = append(in.documents, document), document
	if kind == kindSecret {
		secret, problems := readSecret(object)
		in.secrets[name] = secret
		in.report(document, problems)
	}
}

// asSubmitted gives an object its namespace, and removes what an API server added to one that was exported.
func asSubmitted(object *unstructured.Unstructured, namespace string) problem.List {
	var problems problem.List
	metadata, _ := object.Object["metadata"].(map[string]any)
	for _, key := range []string{"name", "namespace"} {
		switch value := metadata[key].(type) {
		case bool, int64, float64:
			metadata[key] = fmt.Sprint(value)
			problems = append(problems, problem.Problem{
				Severity: problem.Error, Path: "metadata." + key, Message: "is not text, so kubectl refuses it", Fix: "quote it",
			})
		}
	}
	for _, key := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"} {
		delete(metadata, key)
	}
	unstructured.RemoveNestedField(metadata, "annotations", corev1.LastAppliedConfigAnnotation)
	delete(object.Object, "status")
	object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
	return problems
}

// checkName leaves installations to resolve, whose rules for them are stricter.
func checkName(object *unstructured.Unstructured) problem.List {
	if object.GetKind() == kindInstallation || object.GetKind() == kindKeeper || len(validation.IsDNS1123Subdomain(object.GetName())) == 0 {
		return nil
	}
	return problem.List{{
		Severity: problem.Error, Path: "metadata.name",
		Message: fmt.Sprintf("%q is not a valid name", object.GetName()), Fix: "use lower-case letters, digits, and inner dashes and dots",
	}}
}

func readSecret(object *unstructured.Unstructured) (*corev1.Secret, problem.List) {
	secret := &corev1.Secret{Data: map[string][]byte{}}
	problems := decode.Into(object.Object, secret)
	for key, text := range secret.StringData {
		secret.Data[key] = []byte(text)
	}
	secret.StringData = nil
	return secret, problems
}

// nameOf has the form of problem.Problem.Object.
func nameOf(object *unstructured.Unstructured) string {
	return objectName(object.GetKind(), object.GetNamespace(), object.GetName())
}

func objectName(kind, namespace, name string) string {
	return kind + "/" + namespace + "/" + name
}

func (in *inputs) isLatest(document *manifest.Document) bool {
	return in.latest[nameOf(document.Object)] == document
}

func (in *inputs) objects(kind string) []*unstructured.Unstructured {
	var objects []*unstructured.Unstructured
	for _, document := range in.documents {
		if document.Object.GetKind() == kind && in.isLatest(document) {
			objects = append(objects, document.Object)
		}
	}
	return objects
}

func (in *inputs) secret(namespace, name string) (*corev1.Secret, error) {
	if secret := in.secrets[objectName(kindSecret, namespace, name)]; secret != nil {
		return secret, nil
	}
	return nil, apierrors.NewNotFound(corev1.Resource("secrets"), name)
}

func (in *inputs) keeper(namespace, name string) (*unstructured.Unstructured, error) {
	if document := in.latest[objectName(kindKeeper, namespace, name)]; document != nil {
		return document.Object, nil
	}
	return nil, apierrors.NewNotFound(chkv1.GroupVersion.WithResource("clickhousekeeperinstallations").GroupResource(), name)
}

// report places the problems of a document, or of the other resource that they name, in their files.
func (in *inputs) report(document *manifest.Document, problems problem.List) {
	for _, p := range problems {
		source := document
		if other := in.latest[p.Object]; other != nil {
			if p.Object != nameOf(document.Object) {
				source = other
			}
			p.Object = ""
		}
		in.findings = append(in.findings, source.Locate(p))
	}
}
