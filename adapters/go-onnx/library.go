package onnxinterop

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	ort "github.com/yalue/onnxruntime_go"
)

// LibraryVariable is the environment variable that gives the path of ONNX Runtime's shared library.
// Without it, the library is looked for beside the program, and then where the system looks.
// A program that has started onnxruntime_go itself keeps the library that it chose.
const LibraryVariable = "ONNXRUNTIME_LIBRARY"

var loading sync.Mutex

// Version returns that of ONNX Runtime, such as "1.32.0".
func Version() (string, error) {
	if err := loadLibrary(); err != nil {
		return "", err
	}
	return ort.GetVersion(), nil
}

func loadLibrary() error {
	loading.Lock()
	defer loading.Unlock()
	if ort.IsInitialized() {
		return nil
	}
	// The library would otherwise write to the home folder, and report to its makers.
	if _, isSet := os.LookupEnv("ORT_DISABLE_TELEMETRY"); !isSet {
		os.Setenv("ORT_DISABLE_TELEMETRY", "1")
	}
	path := cmp.Or(os.Getenv(LibraryVariable), libraryBesideProgram(), libraryName())
	ort.SetSharedLibraryPath(path)
	if err := ort.InitializeEnvironment(ort.WithLogLevelFatal()); err != nil {
		return fmt.Errorf("expected ONNX Runtime 1.31 or later in %s; set %s to its shared library, "+
			"or put %s beside the program: %w", path, LibraryVariable, libraryName(), err)
	}
	return nil
}

func libraryBesideProgram() string {
	program, err := os.Executable()
	if err != nil {
		return ""
	}
	path := filepath.Join(filepath.Dir(program), libraryName())
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

func libraryName() string {
	switch runtime.GOOS {
	case "windows":
		return "onnxruntime.dll"
	case "darwin":
		return "libonnxruntime.dylib"
	}
	return "libonnxruntime.so"
}
