// Command interop-verify is the Go side of "interop verify". The exchange is defined in
// schemas/verify.md.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"tensorinterop"
)

type report struct {
	Runtime string                      `json:"runtime"`
	Library string                      `json:"library"`
	Inexact *tensorinterop.InexactError `json:"inexact,omitempty"`
	tensorinterop.Digest
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 5 {
		log.Fatal("usage: interop-verify arrow|gotch PATH TRACE REPORT")
	}
	if err := verify(os.Args[1], os.Args[2], os.Args[3], os.Args[4]); err != nil {
		log.Fatal(err)
	}
}

func verify(route, path, tracePath, reportPath string) error {
	result := report{Runtime: "Go " + strings.TrimPrefix(runtime.Version(), "go")}
	open := tensorinterop.OpenExport
	result.Library = "our npz reader (not gotch)"
	if route == "arrow" {
		open = tensorinterop.OpenArrow
		result.Library = "arrow-go " + version("github.com/apache/arrow-go/v18")
	}
	dataset, err := open(path)
	if err != nil {
		return err
	}
	file, err := os.Create(tracePath)
	if err != nil {
		return err
	}
	trace := bufio.NewWriter(file)
	if result.Digest, err = dataset.Digest(trace); errors.As(err, &result.Inexact) {
		err = nil
	}
	if err := errors.Join(err, trace.Flush(), file.Close()); err != nil {
		return err
	}
	encoded, err := json.Marshal(result)
	if err != nil {
		return err
	}
	return os.WriteFile(reportPath, encoded, 0o644)
}

func version(module string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, dependency := range info.Deps {
			if dependency.Path == module {
				return strings.TrimPrefix(dependency.Version, "v")
			}
		}
	}
	return "(unknown version)"
}
