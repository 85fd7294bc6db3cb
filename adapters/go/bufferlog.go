package tensorinterop

import (
	"errors"
	"io/fs"
	"os"
)

// bufferLog is the segment that a writer appends to.
type bufferLog struct {
	openPath      string
	stream, index *os.File
	size          int64
}

// startLog creates the files whose paths start with stem. schema is the message for the stream's start.
func startLog(stem string, schema []byte) (*bufferLog, error) {
	create := func(suffix string) (*os.File, error) {
		return os.OpenFile(stem+suffix, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	}
	open, err := create(openSuffix)
	if err != nil {
		return nil, err
	}
	log := &bufferLog{openPath: open.Name(), size: int64(len(schema))}
	if err = open.Close(); err == nil {
		log.stream, err = create(streamSuffix)
	}
	if err == nil {
		_, err = log.stream.Write(schema)
	}
	if err == nil {
		log.index, err = create(indexSuffix)
	}
	if err != nil {
		log.leave()
		return nil, err
	}
	return log, nil
}

// add is false if a merge has taken the log, and perhaps missed this write.
func (l *bufferLog) add(message []byte, at entry) (bool, error) {
	at.position, at.size = uint64(l.size), uint32(len(message))
	if _, err := l.stream.Write(message); err != nil {
		return false, err
	}
	if _, err := l.index.Write(at.bytes()); err != nil {
		return false, err
	}
	l.size += int64(len(message))
	_, err := os.Stat(l.openPath)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// leave syncs and closes the files, and says that nothing more will come.
func (l *bufferLog) leave() (err error) {
	for _, file := range []*os.File{l.stream, l.index} {
		if file != nil {
			err = errors.Join(err, file.Sync(), file.Close())
		}
	}
	if removing := os.Remove(l.openPath); !errors.Is(removing, fs.ErrNotExist) {
		err = errors.Join(err, removing)
	}
	return err
}
