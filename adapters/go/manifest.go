package tensorinterop

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
)

const manifestSuffix = ".manifest.json"

// manifest describes a gotch export, of records or of sequences.
type manifest struct {
	Encoding Encoding
	Columns  []listedColumn
	Batches  []listedBatch
	// Records or Sequences, if stated, is the sum over the batches.
	Records, Sequences *int64
	folder             string
}

// The entries check themselves as they are parsed, so that a flood of empty ones takes no memory.
type (
	listedColumn struct {
		Column
		Side bool
	}
	listedBatch struct {
		Records, Sequences int
		Files              []string
		// SHA256 names the tensors of a batch of sequences.
		SHA256 map[string]string
	}
)

func (c *listedColumn) UnmarshalJSON(text []byte) error {
	type plain listedColumn
	if err := json.Unmarshal(text, (*plain)(c)); err != nil {
		return err
	}
	return c.check()
}

func (b *listedBatch) UnmarshalJSON(text []byte) error {
	type plain listedBatch
	if err := json.Unmarshal(text, (*plain)(b)); err != nil {
		return err
	}
	if len(b.Files) != 1 || !filepath.IsLocal(b.Files[0]) {
		return fmt.Errorf("expected a batch in one file within the folder, found %.200s", text)
	}
	return nil
}

func (m *manifest) read(folder, kind string) (err error) {
	if m.folder, err = filepath.Abs(folder); err != nil {
		return err
	}
	if m.folder, err = filepath.EvalSymlinks(m.folder); err != nil {
		return err
	}
	file, info, err := openRegular(m.folder + manifestSuffix)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := checkLimit("bytes in a manifest", info.Size(), maxManifestBytes); err != nil {
		return withName(file.Name(), err)
	}
	text, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	return withName(file.Name(), m.parse(bytes.TrimPrefix(text, []byte("\uFEFF")), kind))
}

func (m *manifest) parse(text []byte, kind string) error {
	var is struct {
		Kind, Format string
		Version      int
	}
	if err := json.Unmarshal(text, &is); err != nil {
		return err
	}
	if is.Kind != kind || is.Format != "gotch" || is.Version != 1 {
		return fmt.Errorf("expected %s for gotch, version 1, found %q for %q, version %d",
			kind, is.Kind, is.Format, is.Version)
	}
	if err := json.Unmarshal(text, m); err != nil {
		return err
	}
	return m.checkBatches(kind)
}

func (m *manifest) checkBatches(kind string) error {
	var total int64
	stated, taken := m.Records, map[string]bool{}
	if kind == "sequences" {
		stated = m.Sequences
	}
	for _, batch := range m.Batches {
		rows, file := batch.Records, filepath.Clean(batch.Files[0])
		if kind == "sequences" {
			rows = batch.Sequences
		}
		if rows < 1 {
			return fmt.Errorf("expected %s in %q, found %d", kind, file, rows)
		}
		if err := checkBatchLimit(kind+" in a batch", rows, maxExportCells/max(len(m.Columns), 1)); err != nil {
			return err
		}
		if taken[file] {
			return fmt.Errorf("it lists %q twice", file)
		}
		total, taken[file] = total+int64(rows), true
	}
	if stated != nil && *stated != total {
		return fmt.Errorf("it states %d %s, but its batches have %d", *stated, kind, total)
	}
	return checkLimit(kind, total, maxRecords)
}

func (m *manifest) path(batch int) string { return filepath.Join(m.folder, m.Batches[batch].Files[0]) }
