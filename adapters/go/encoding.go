package tensorinterop

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Encoding says what the numbers of a dataset mean, as schemas/records.md defines it.
// An empty field states nothing, unless a built-in name such as "leela" fills it in.
type Encoding struct {
	Name string `json:"name"`
	// Planes holds the name of each plane.
	Planes []string `json:"planes,omitempty"`
	// FirstRow is where row 0 lies: "top", "bottom" or "mover".
	FirstRow string `json:"first_row,omitempty"`
	// Outcome is whose view the outcome takes: "mover" or "black".
	Outcome string `json:"outcome,omitempty"`
	// Symmetries says which hold: "dihedral" for all eight, "mirror", "half-turn", "tables" or "none".
	Symmetries string `json:"symmetries,omitempty"`
	// Tables go with the Symmetries "tables", and leave out the identity.
	Tables []SymmetryTable `json:"tables,omitempty"`
	// Columns says how extra columns turn. It may name some that are not there.
	Columns map[string]ColumnRole `json:"columns,omitempty"`
	// Variant tells apart versions of one program's planes that must not be mixed.
	Variant string `json:"variant,omitempty"`
}

var (
	firstRowChoices   = []string{"top", "bottom", "mover"}
	outcomeChoices    = []string{"mover", "black"}
	symmetriesChoices = []string{"dihedral", "mirror", "half-turn", "tables", "none"}
)

// String returns its JSON.
func (e Encoding) String() string {
	text, _ := json.Marshal(e) // It has nothing that could fail.
	return string(text)
}

// version is that of a file with this encoding. Readers of version 1 would pass over what 2 adds.
func (e Encoding) version() string {
	if slices.Contains([]string{"mirror", "half-turn", "tables"}, e.Symmetries) || len(e.Columns) > 0 {
		return "2"
	}
	return "1"
}

// group names the symmetries that a caller may choose among.
func (e Encoding) group() string {
	if slices.Contains(symmetriesChoices, e.Symmetries) {
		return e.Symmetries
	}
	return "dihedral"
}

// holding returns the symmetries of its group, ascending.
func (e Encoding) holding() (symmetries []Symmetry) {
	if e.group() != "tables" {
		return groups[e.group()]
	}
	for number := range min(len(e.Tables), maxTables) + 1 {
		symmetries = append(symmetries, Symmetry(number))
	}
	return symmetries
}

// asRead returns what a stored encoding means. It forgives letter case and outer spaces.
func (e Encoding) asRead(columns []Column) Encoding {
	e.FirstRow = matchChoice(e.FirstRow, firstRowChoices)
	e.Outcome = matchChoice(e.Outcome, outcomeChoices)
	e.Symmetries = matchChoice(e.Symmetries, []string{"dihedral", "none"})
	if e.Columns = nilIfEmpty(e.Columns); len(e.Tables) == 0 {
		e.Tables = nil
	}
	return e.withBuiltInFacts(columns)
}

func matchChoice(value string, choices []string) string {
	if plain := strings.ToLower(strings.TrimSpace(value)); slices.Contains(choices, plain) {
		return plain
	}
	return value
}

// withBuiltInFacts fills each empty field with what the name stands for, where the columns allow it.
func (e Encoding) withBuiltInFacts(columns []Column) Encoding {
	facts := builtInEncodings[e.Name]
	if facts.Symmetries == "dihedral" && !geometryOf(columns).isSquareWithPass() {
		facts.Symmetries = "none"
	}
	// Lc0's variants share their planes' names.
	samePlanes := len(facts.Planes) == columns[planesColumn].Shape[0] && (e.Variant == "" || e.Name == "lc0")
	if e.Planes == nil && samePlanes {
		e.Planes = slices.Clone(facts.Planes)
	}
	e.FirstRow, e.Outcome = cmp.Or(e.FirstRow, facts.FirstRow), cmp.Or(e.Outcome, facts.Outcome)
	e.Symmetries = cmp.Or(e.Symmetries, facts.Symmetries)
	return e
}

// check refuses to write an encoding that is misspelt, or that does not fit the columns.
func (e Encoding) check(columns []Column) error {
	planes, name := columns[planesColumn], strings.ToLower(e.Name)
	builtIn, isBuiltIn := builtInEncodings[name]
	switch {
	case isBuiltIn && name != e.Name:
		return fmt.Errorf("the encoding's Name is %q; write %q, or choose a name of your own", e.Name, name)
	case e.Planes != nil && len(e.Planes) != planes.Shape[0]:
		return fmt.Errorf("the encoding names %d planes, but the records have %v", len(e.Planes), planes)
	case builtIn.Planes != nil && e.Variant == "" && len(builtIn.Planes) != planes.Shape[0]:
		return fmt.Errorf("the encoding %q has %d planes, but the records have %v; set a Variant, or choose a name of your own",
			name, len(builtIn.Planes), planes)
	}
	return errors.Join(
		checkChoice("FirstRow", e.FirstRow, firstRowChoices),
		checkChoice("Outcome", e.Outcome, outcomeChoices),
		checkChoice("Symmetries", e.Symmetries, symmetriesChoices),
		checkSymmetries(e.Symmetries, e.Tables, columns),
		e.checkRoles(columns))
}

func (e Encoding) checkRoles(columns []Column) (err error) {
	indices := indicesOf(columns)
	for _, name := range slices.Sorted(maps.Keys(e.Columns)) {
		switch index, isThere := indices[name]; {
		case !isThere:
			err = e.Columns[name].checkKnown(name)
		case index < coreColumns:
			err = fmt.Errorf("the encoding's Columns has %q, but roles are for extra columns; leave it out", name)
		default:
			err = e.Columns[name].check(columns[index], geometryOf(columns))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func checkChoice(field, value string, choices []string) error {
	if value != "" && !slices.Contains(choices, value) {
		return fmt.Errorf("the encoding's %s is %q; choose from %q", field, value, choices)
	}
	return nil
}
