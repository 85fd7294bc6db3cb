package tensorinterop

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// stagedFile is written beside its target and then renamed, so that a failure loses nothing.
type stagedFile struct {
	*bufio.Writer
	file      *os.File
	target    string
	overwrite bool
}

func stage(target string, overwrite bool) (*stagedFile, error) {
	if resolved, err := filepath.EvalSymlinks(target); err == nil {
		target = resolved
	}
	target, err := filepath.Abs(target)
	if err != nil {
		return nil, err
	}
	s := &stagedFile{target: target, overwrite: overwrite}
	if err := s.checkFree(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return nil, err
	}
	// A file that replaces another is no more open than that was. A new one goes by the umask,
	// where os.CreateTemp would leave it readable by its owner alone.
	permissions := fs.FileMode(0o666)
	if old, err := os.Stat(target); err == nil {
		permissions = old.Mode().Perm()
	}
	name := filepath.Join(filepath.Dir(target), "."+rand.Text()+".partial")
	if s.file, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions); err != nil {
		return nil, withName(target, err)
	}
	s.Writer = bufio.NewWriter(s.file)
	return s, nil
}

func (s *stagedFile) checkFree() error {
	switch info, err := os.Stat(s.target); {
	case err != nil:
		return nil
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s: it is a folder or a device; name a file", s.target)
	case !s.overwrite:
		return fmt.Errorf("%s: %w; set Overwrite to replace it", s.target, fs.ErrExist)
	}
	return nil
}

// commit puts the file in place. If the target was taken meanwhile, the error says where the file is.
func (s *stagedFile) commit() error {
	// Without Sync, a crash could leave the name on an empty file, with the old one gone.
	if err := errors.Join(s.Flush(), s.file.Sync(), s.file.Close()); err != nil {
		s.discard()
		return withName(s.target, err)
	}
	if err := s.rename(); err != nil {
		return fmt.Errorf("%w. What was written is in %s", err, s.file.Name())
	}
	return nil
}

func (s *stagedFile) rename() error {
	// Unlike a rename, a link cannot replace what another writer has just put there.
	// Not every file system has links.
	if !s.overwrite && os.Link(s.file.Name(), s.target) == nil {
		return os.Remove(s.file.Name())
	}
	if err := s.checkFree(); err != nil {
		return err
	}
	return os.Rename(s.file.Name(), s.target)
}

func (s *stagedFile) discard() {
	s.file.Close()
	os.Remove(s.file.Name())
}
