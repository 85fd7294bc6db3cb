package tensorinterop_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	ti "tensorinterop"
	"tensorinterop/interoptest"
)

// withRoomFor has the kernel refuse writes past a size, as a full disk does.
func withRoomFor(size int, work func() error) error {
	var old syscall.Rlimit
	check(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &old))
	check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: uint64(size), Max: old.Max}))
	defer syscall.Setrlimit(syscall.RLIMIT_FSIZE, &old)
	return work()
}

func TestAFailedWriteLeavesTheOldFileAndNothingElse(t *testing.T) {
	// The limit holds for a whole process, and would also cut short the log that go test keeps.
	if os.Getenv("INTEROP_TEST_ALONE") == "" {
		alone := exec.Command(os.Args[0], "-test.v", "-test.run", t.Name())
		alone.Env = append(os.Environ(), "INTEROP_TEST_ALONE=1")
		if output, err := alone.CombinedOutput(); err != nil || !bytes.Contains(output, []byte("--- PASS")) {
			t.Errorf("%v\n%s", err, output)
		}
		return
	}
	options, batch := numbered(0, 5000)
	options.Overwrite = true
	writeRecords := func(uncompressed bool) func(string) error {
		return func(path string) error {
			options.Uncompressed = uncompressed
			writer, err := ti.CreateArrow(path, options)
			if err != nil {
				return err
			}
			// Close must fail too, for a caller that missed the first error.
			writer.Write(batch)
			return writer.Close()
		}
	}
	for name, write := range map[string]func(string) error{
		"arrow": writeRecords(true), "zstd": writeRecords(false),
		"safetensors": func(path string) error { return ti.WriteTensors(path, ti.TensorOf("a", batch.Outcome)) },
	} {
		path := filepath.Join(t.TempDir(), name)
		check(write(path))
		old := must(os.ReadFile(path))
		for _, room := range []int{0, 100, len(old) / 2, len(old) - 20, len(old) - 1} {
			err := withRoomFor(room, func() error { return write(path) })
			left := must(os.ReadDir(filepath.Dir(path)))
			if !errors.Is(err, syscall.EFBIG) || len(left) != 1 || !bytes.Equal(must(os.ReadFile(path)), old) {
				t.Errorf("%s with room for %d bytes: error = %v, and it left %v", name, room, err, left)
			}
		}
		wantError(t, write(filepath.Join(path, "below")), "not a directory")
	}
}

func TestAPipeIsRefusedWhereItWouldHang(t *testing.T) {
	folder := t.TempDir()
	check(syscall.Mkfifo(filepath.Join(folder, "a.arrow"), 0o644))
	wantError(t, errorOf(ti.OpenArrow(folder)), "expected a file")
}

func TestTensorsMayComeThroughAPipe(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	check(syscall.Mkfifo(path, 0o644))
	go os.WriteFile(path, seedFiles("tensors/all.safetensors")[0], 0o644)
	interoptest.Equal(t, vectors+"/tensors/all.safetensors", must(ti.ReadTensors(path))...)
}

func TestAReplacedFileStaysPrivate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "private.safetensors")
	check(os.WriteFile(path, nil, 0o600))
	check(ti.WriteTensors(path, ti.ScalarOf("a", true)))
	if mode := must(os.Stat(path)).Mode(); mode != 0o600 {
		t.Errorf("mode = %v", mode)
	}
}
