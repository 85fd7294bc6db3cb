// Command interop-verify is the Go side of "interop verify". The exchange is defined in
// schemas/verify.md.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"tensorinterop"
	"tensorinterop/internal/verify"
)

// provenance says what really ran.
type provenance struct {
	Runtime string `json:"runtime"`
	Library string `json:"library"`
}

func provenanceOf(route string) provenance {
	library := "our npz reader (not gotch)"
	switch route {
	case "arrow":
		library = "arrow-go " + version("github.com/apache/arrow-go/v18")
	case "safetensors":
		library = "our safetensors reader"
	}
	return provenance{"Go " + strings.TrimPrefix(runtime.Version(), "go"), library}
}

func main() {
	log.SetFlags(0)
	var err error
	switch len(os.Args) {
	case 3:
		err = performAll(os.Args[1], os.Args[2])
	case 5:
		err = digestRecords(os.Args[1], os.Args[2], os.Args[3], os.Args[4])
	default:
		err = errors.New("usage: interop-verify arrow|gotch PATH TRACE REPORT\n       interop-verify TASKS REPORT")
	}
	if err != nil {
		log.Fatal(err)
	}
}

func open(route, path string) (*tensorinterop.Dataset, error) {
	if route == "arrow" {
		return tensorinterop.OpenArrow(path)
	}
	return tensorinterop.OpenExport(path)
}

type digestReport struct {
	provenance
	Records int               `json:"records"`
	Columns map[string]string `json:"columns"`
	Inexact *inexactCell      `json:"inexact,omitempty"`
}

type inexactCell struct {
	Column string `json:"column"`
	Record int    `json:"record"`
}

func digestRecords(route, path, tracePath, reportPath string) error {
	dataset, err := open(route, path)
	if err != nil {
		return err
	}
	file, err := os.Create(tracePath)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	var trace io.Writer = buffered
	// An export is digested as its files hold it.
	if route == "arrow" {
		trace = verify.TrainingTrace{Writer: buffered}
	}
	digest, err := dataset.Digest(trace)
	report := digestReport{provenance: provenanceOf(route), Records: digest.Records, Columns: digest.Columns}
	if inexact, ok := errors.AsType[*tensorinterop.InexactError](err); ok {
		report.Inexact, err = &inexactCell{inexact.Column, inexact.Record}, nil
	}
	if err := errors.Join(err, buffered.Flush(), file.Close()); err != nil {
		return err
	}
	return writeReport(reportPath, report)
}

func writeReport(path string, report any) error {
	encoded, err := json.Marshal(report)
	if err != nil {
		return err
	}
	return os.WriteFile(path, encoded, 0o644)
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
