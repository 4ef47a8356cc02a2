// Bundlecheck runs operator-framework's validators over an OLM bundle. It is a module of its own,
// which keeps their dependencies out of the operator's.
package main

import (
	"fmt"
	"os"

	"github.com/operator-framework/api/pkg/manifests"
	"github.com/operator-framework/api/pkg/validation"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: bundlecheck FOLDER")
		os.Exit(2)
	}
	bundle, err := manifests.GetBundleFromDir(os.Args[1])
	if err != nil {
		fmt.Fprintln(os.Stderr, "error: read the bundle:", err)
		os.Exit(1)
	}
	// Of the rest, one pulls images and the others are for older formats.
	validators := validation.DefaultBundleValidators.WithValidators(
		validation.ObjectValidator, validation.OperatorHubV2Validator, validation.StandardCapabilitiesValidator,
		validation.StandardCategoriesValidator, validation.AlphaDeprecatedAPIsValidator, validation.GoodPracticesValidator,
	)
	failed := false
	for _, result := range validators.Validate(bundle.ObjectsToValidate()...) {
		for _, finding := range append(result.Errors, result.Warnings...) {
			fmt.Fprintln(os.Stderr, finding.Error())
		}
		failed = failed || result.HasError()
	}
	if failed {
		os.Exit(1)
	}
	fmt.Println(bundle.Name, "is valid")
}
