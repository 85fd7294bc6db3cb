package tensorinterop

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
)

const manifestSuffix = ".manifest.json"

// manifest describes a gotch export, of any kind.
type manifest struct {
	Encoding Encoding
	Roles    json.RawMessage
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
		// Tensor is the name of a column of examples in the batches.
		Tensor string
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

func (m *manifest) read(folder string, kind Kind) (err error) {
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

func (m *manifest) parse(text []byte, kind Kind) error {
	var is struct {
		Kind    Kind
		Format  string
		Version int
	}
	if err := json.Unmarshal(text, &is); err != nil {
		return err
	}
	if is.Kind != kind || is.Format != "gotch" {
		return fmt.Errorf("expected %s for gotch, found %q for %q", kind, is.Kind, is.Format)
	}
	if !kind.hasVersion(strconv.Itoa(is.Version)) {
		return fmt.Errorf("it has %s of version %d, which needs a newer tensorinterop", kind, is.Version)
	}
	if err := json.Unmarshal(text, m); err != nil {
		return err
	}
	return m.checkBatches(kind)
}

func (m *manifest) checkBatches(kind Kind) error {
	var total int64
	stated, taken := m.Records, map[string]bool{}
	if kind == Sequences {
		stated = m.Sequences
	}
	for _, batch := range m.Batches {
		rows, file := batch.Records, filepath.Clean(batch.Files[0])
		if kind == Sequences {
			rows = batch.Sequences
		}
		if rows < 1 {
			return fmt.Errorf("expected %s in %q, found %d", kind, file, rows)
		}
		if err := checkBatchLimit(string(kind)+" in a batch", rows, maxExportCells/max(len(m.Columns), 1)); err != nil {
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
	return checkLimit(string(kind), total, maxRecords)
}

func (m *manifest) path(batch int) string { return filepath.Join(m.folder, m.Batches[batch].Files[0]) }
