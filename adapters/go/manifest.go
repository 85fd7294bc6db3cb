package tensorinterop

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
)

const manifestSuffix = ".manifest.json"

// manifest describes a gotch export, of records or of sequences.
type manifest struct {
	Kind, Format string
	Version      int
	Encoding     Encoding
	Columns      []struct {
		Column
		Side bool
	}
	Batches []struct {
		Records, Sequences int
		Files              []string
	}
	folder string
}

func (m *manifest) read(folder, kind string) (err error) {
	if m.folder, err = filepath.Abs(folder); err != nil {
		return err
	}
	if m.folder, err = filepath.EvalSymlinks(m.folder); err != nil {
		return err
	}
	text, err := os.ReadFile(m.folder + manifestSuffix)
	if err != nil {
		return err
	}
	return naming(m.folder+manifestSuffix, m.parse(text, kind))
}

func (m *manifest) parse(text []byte, kind string) error {
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), m); err != nil {
		return err
	}
	if m.Kind != kind || m.Format != "gotch" || m.Version != 1 {
		return fmt.Errorf("expected %s for gotch, version 1, found %q for %q, version %d",
			kind, m.Kind, m.Format, m.Version)
	}
	for _, batch := range m.Batches {
		rows := batch.Records
		if kind == "sequences" {
			rows = batch.Sequences
		}
		if rows < 1 || rows > math.MaxInt32 || len(batch.Files) != 1 || !filepath.IsLocal(batch.Files[0]) {
			return fmt.Errorf("expected %s in one file within the folder, found %d in %q", kind, rows, batch.Files)
		}
	}
	return nil
}

func (m *manifest) path(batch int) string { return filepath.Join(m.folder, m.Batches[batch].Files[0]) }
