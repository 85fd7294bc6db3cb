package tensorinterop

import (
	"errors"
	"fmt"
	"os"
)

// openRegular refuses a pipe before opening it, which would wait for a writer.
func openRegular(path string) (*os.File, os.FileInfo, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, nil, fmt.Errorf("%s: expected a file, found a folder, a pipe or a device", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// unchangedFile opens its file for each read, and fails if that has changed.
type unchangedFile struct {
	path     string
	identity os.FileInfo
}

func (r unchangedFile) open() (*os.File, error) {
	file, now, err := openRegular(r.path)
	if err != nil {
		return nil, err
	}
	if was := r.identity; !os.SameFile(now, was) || now.Size() != was.Size() || !now.ModTime().Equal(was.ModTime()) {
		file.Close()
		return nil, errors.New("it has changed since it was opened; open it again")
	}
	return file, nil
}

func (r unchangedFile) ReadAt(into []byte, offset int64) (int, error) {
	file, err := r.open()
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return file.ReadAt(into, offset)
}
