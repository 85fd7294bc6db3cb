package tensorinterop

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

const logBytes = 1 << 26

// BufferWriter appends records to a replay buffer, as schemas/buffer.md defines it. Any number of
// writers, in any language, may share a buffer with its readers. Several goroutines may share a writer.
type BufferWriter struct {
	folder  string
	id      uint64
	builder batchBuilder
	schema  []byte
	// sources holds, for each stored column, its index among the caller's, or -1 if it is not there.
	sources []int
	// game is the index of the stored column whose games the writer numbers, or -1.
	game int

	// lock guards the rest.
	lock           sync.Mutex
	encoder        encoder
	log            *bufferLog
	logs           int
	writes, latest uint64
	closed         bool
}

// AppendToBuffer joins the replay buffer in a folder, or creates it. The columns are those of
// [RecordColumns] and then any extra ones, and an encoding without a name is "raw".
//
// The buffer has a column "game". Without one among the columns, each write is a game. With one,
// integers below 2^32 are made distinct from other writers', so each can count from 0.
func AppendToBuffer(folder string, columns []Column, encoding Encoding) (*BufferWriter, error) {
	given, err := layoutToWrite(columns, encoding)
	if err != nil {
		return nil, withName(folder, err)
	}
	if folder, err = filepath.Abs(folder); err != nil {
		return nil, err
	}
	stored, err := joinBuffer(folder, given)
	if err != nil {
		return nil, err
	}
	var random [8]byte
	rand.Read(random[:])
	w := &BufferWriter{
		folder: folder, id: binary.LittleEndian.Uint64(random[:]) >> 1,
		builder: newBatchBuilder(stored), encoder: newEncoder(given), game: -1,
	}
	for i, column := range stored.columns {
		w.sources = append(w.sources, slices.IndexFunc(given.columns, func(c Column) bool { return c.Name == column.Name }))
		if column.Name == gameColumn.Name && stored.hasGames() {
			w.game = i
		}
	}
	w.schema, err = messageOf(ipc.GetSchemaPayload(w.builder.schema, memory.DefaultAllocator))
	return w, err
}

func messageOf(payload ipc.Payload) ([]byte, error) {
	defer payload.Release()
	var message bytes.Buffer
	_, err := payload.WritePayload(&message)
	return message.Bytes(), err
}

// Write appends a batch, which it takes and refuses as [Writer.Write] does. Once it has returned nil,
// the records survive whatever happens to the process. After an error, the writer stays usable.
func (w *BufferWriter) Write(batch *Batch) error {
	w.lock.Lock()
	defer w.lock.Unlock()
	if w.closed {
		return withName(w.folder, fs.ErrClosed)
	}
	records, err := w.encoder.cellsOf(*batch)
	if err != nil || len(records) == 0 {
		return withName(w.folder, err)
	}
	message, err := w.messageFor(records)
	if err != nil {
		return withName(w.folder, err)
	}
	w.writes, w.latest = w.writes+1, max(uint64(time.Now().UnixMicro()), w.latest+1)
	planes := slices.Index(planeTypes, w.builder.columns[planesColumn].DType)
	err = w.append(message, entry{time: w.latest, writer: w.id, rows: uint32(len(records)), planes: uint32(planes)})
	if err != nil {
		// The log may end in half a write.
		return errors.Join(err, w.leaveLog())
	}
	return nil
}

func (w *BufferWriter) messageFor(records [][][]byte) ([]byte, error) {
	for row, given := range records {
		records[row] = make([][]byte, len(w.sources))
		for i, source := range w.sources {
			if i == w.game {
				records[row][i] = w.gameCell(given, source)
			} else {
				records[row][i] = given[source]
			}
		}
	}
	batch, err := w.builder.build(records)
	if err != nil {
		return nil, err
	}
	payload, err := ipc.GetRecordBatchPayload(batch)
	if err != nil {
		return nil, err
	}
	message, err := messageOf(payload)
	if err != nil {
		return nil, err
	}
	return message, checkBatchLimit("bytes in a write", len(message), math.MaxInt32)
}

func (w *BufferWriter) gameCell(given [][]byte, source int) []byte {
	game := int64(w.writes)
	if source >= 0 {
		column := w.encoder.columns[source]
		value := valueIn(given[source], column)
		if value == nil {
			return given[source]
		}
		game = int64(binary.LittleEndian.Uint64(Tensor{DType: column.DType, Data: slices.Clone(value)}.widened(Int64).Data))
	}
	if game>>32 == 0 {
		game = (game + int64(w.id)) & math.MaxInt64
	}
	return binary.LittleEndian.AppendUint64([]byte{present}, uint64(game))
}

func (w *BufferWriter) append(message []byte, at entry) (err error) {
	if w.log != nil && w.log.size > logBytes {
		err = w.leaveLog()
	}
	for err == nil {
		if w.log == nil {
			name := fmt.Sprint(logPrefix, writerName(w.id), "-", w.logs)
			w.logs++
			if w.log, err = startLog(filepath.Join(w.folder, name), w.schema); err != nil {
				return err
			}
		}
		if isKept, err := w.log.add(message, at); isKept || err != nil {
			return err
		}
		err = w.leaveLog()
	}
	return err
}

func (w *BufferWriter) leaveLog() error {
	log := w.log
	if w.log = nil; log == nil {
		return nil
	}
	return log.leave()
}

// Close has the system store what was written, so that a power cut loses none of it. Nothing else
// depends on it. It may be called again.
func (w *BufferWriter) Close() error {
	w.lock.Lock()
	defer w.lock.Unlock()
	w.closed = true
	err := w.leaveLog()
	// Not every system can sync a folder.
	if folder, opening := os.Open(w.folder); opening == nil {
		folder.Sync()
		folder.Close()
	}
	return err
}
