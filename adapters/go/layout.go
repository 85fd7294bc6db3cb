package tensorinterop

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

const (
	kindKey, versionKey   = "interop.kind", "interop.version"
	encodingKey, rolesKey = "interop.encoding", "interop.roles"
)

// Kind says what the rows of a [Dataset] are.
type Kind string

const (
	// Records are positions of a board game, with planes, a policy and an outcome.
	Records Kind = "records"
	// Examples have any inputs and targets, each of a fixed shape.
	Examples Kind = "examples"
	// Sequences have inputs and targets with a time axis of their own length.
	Sequences Kind = "sequences"

	// bufferKind is that of the file which makes a folder a replay buffer.
	bufferKind Kind = "buffer"
)

// layout is what all the shards of a dataset share.
type layout struct {
	kind     Kind
	encoding Encoding
	roles    Roles
	columns  []Column
	streams  sequenceLayout
}

func (l layout) String() string {
	switch l.kind {
	case Records:
		return fmt.Sprintf("records %v in %v", l.columns, l.encoding)
	case Sequences:
		return fmt.Sprintf("sequences %v under %s", l.columns, l.streams.alignment)
	}
	return fmt.Sprintf("examples %v with the roles %.200v", l.columns, fmt.Sprintf("%+v", l.roles))
}

func metadataOf(schema *arrow.Schema, key string) string {
	value, _ := schema.Metadata().GetValue(key)
	return value
}

// layoutOf refuses any kind but those wanted. That of a buffer is the layout of its records.
func layoutOf(schema *arrow.Schema, wanted ...Kind) (layout, error) {
	kind, version := Kind(metadataOf(schema, kindKey)), metadataOf(schema, versionKey)
	switch fields, _ := schema.FieldsByName(checksumName); {
	case kind == bufferKind && !slices.Contains(wanted, kind):
		return layout{}, fmt.Errorf("expected %v, found the mark of a replay buffer; open its folder", wanted)
	case !slices.Contains(wanted, kind):
		return layout{}, fmt.Errorf("expected %v, found %q; `interop convert` makes them", wanted, kind)
	case !kind.hasVersion(version) && (kind != Records || version != scaledVersion):
		return layout{}, fmt.Errorf("it has %s of version %q, which needs a newer tensorinterop", kind, version)
	case len(fields) > 0 && fields[0].Type.ID() != arrow.UINT32:
		return layout{}, fmt.Errorf("expected %s to be a uint32 column; drop or rename it", checksumName)
	case kind == Sequences:
		return layoutOfSequences(schema)
	}
	columns, err := describe(schema)
	if err == nil && version == scaledVersion {
		columns, err = withPlanesJoined(columns)
	}
	if err != nil {
		return layout{}, err
	}
	if kind == Examples {
		roles, err := parseRoles([]byte(metadataOf(schema, rolesKey)), columns)
		return layout{kind: kind, columns: columns, roles: roles}, err
	}
	var encoding Encoding
	if err := json.Unmarshal([]byte(metadataOf(schema, encodingKey)), &encoding); err != nil {
		return layout{}, fmt.Errorf("reading its encoding: %w", err)
	}
	return layoutOfRecords(columns, encoding)
}

func (k Kind) hasVersion(version string) bool {
	return version == "1" || version == "2" && k != Examples
}

func layoutOfRecords(columns []Column, encoding Encoding) (layout, error) {
	if err := checkCanonical(columns); err != nil {
		return layout{}, err
	}
	roles := Roles{Inputs: []string{"planes"}, Targets: []string{"policy", "outcome"}}
	return layout{kind: Records, columns: columns, encoding: encoding.asRead(columns), roles: roles}, nil
}

// withPlanes returns the layout of records with another type of planes.
func (l layout) withPlanes(dtype DType) layout {
	l.columns = slices.Clone(l.columns)
	l.columns[planesColumn].DType = dtype
	return l
}

// equalButForPlanes compares two layouts of records.
func (l layout) equalButForPlanes(other layout) bool {
	return reflect.DeepEqual(l.withPlanes(Bool), other.withPlanes(Bool))
}

func (l layout) emptyDataset() *Dataset {
	return &Dataset{Kind: l.kind, Columns: l.columns, Encoding: l.encoding, Roles: l.roles, streams: l.streams}
}
