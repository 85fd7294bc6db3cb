package tensorinterop

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Roles say what a model does with the columns of a [Dataset], as schemas/examples.md defines them.
// A column that they do not name is an extra.
type Roles struct {
	// Inputs and Targets are in the order in which a model takes them.
	Inputs, Targets []string
	// Masks gives, for a column, the one that weighs it.
	Masks map[string]string
	// Classes gives, for a column of class numbers, the name of each from 0.
	Classes map[string][]string
}

func parseRoles(text []byte, columns []Column) (roles Roles, err error) {
	if err := json.Unmarshal(text, &roles); err != nil {
		return roles, fmt.Errorf("reading its roles: %w", err)
	}
	if len(roles.Targets) == 0 {
		roles.Targets = nil
	}
	roles.Masks, roles.Classes = nilIfEmpty(roles.Masks), nilIfEmpty(roles.Classes)
	if err := checkColumns(columns); err != nil {
		return roles, err
	}
	return roles, roles.check(columns)
}

func nilIfEmpty[V any](entries map[string]V) map[string]V {
	if len(entries) == 0 {
		return nil
	}
	return entries
}

// names lists the inputs, the targets and the masks.
func (r Roles) names() []string {
	return slices.Concat(r.Inputs, r.Targets, slices.Compact(slices.Sorted(maps.Values(r.Masks))))
}

func (r Roles) check(columns []Column) error {
	if len(r.Inputs) == 0 {
		return errors.New("expected an input among its roles, found none")
	}
	indices, taken := indicesOf(columns), map[string]bool{}
	for _, name := range r.names() {
		if index, ok := indices[name]; !ok || taken[name] || columns[index].DType.isText() {
			return fmt.Errorf("expected %q to be a column of numbers with one role, found %v", name, columns)
		}
		taken[name] = true
	}
	for target, name := range r.Masks {
		mask := columns[indices[name]]
		if !slices.Contains(r.Targets, target) || len(mask.Shape) > 0 && !slices.Equal(mask.Shape, columns[indices[target]].Shape) {
			return fmt.Errorf("expected %q to be a target, and its mask a scalar or of its shape; found %v", target, mask)
		}
	}
	for name, classes := range r.Classes {
		if column := columns[indices[name]]; !taken[name] || !column.DType.isInteger() || len(column.Shape) > 0 || len(classes) == 0 {
			return fmt.Errorf("expected %q, which has %d classes, to be an input or a target of scalar integers", name, len(classes))
		}
	}
	return nil
}

// chosen keeps the inputs and the targets that are named, in that order. Nil keeps them all.
func (r Roles) chosen(inputs, targets []string) (_ Roles, err error) {
	if r.Inputs, err = choose("input", inputs, r.Inputs); err != nil {
		return r, err
	}
	if r.Targets, err = choose("target", targets, r.Targets); err != nil {
		return r, err
	}
	if len(r.Inputs) == 0 {
		return r, errors.New("expected at least one of Inputs, or nil for all of them")
	}
	r.Masks = maps.Clone(r.Masks)
	maps.DeleteFunc(r.Masks, func(masked, _ string) bool {
		return !slices.Contains(r.Inputs, masked) && !slices.Contains(r.Targets, masked)
	})
	return r, nil
}

func choose(role string, wanted, choices []string) ([]string, error) {
	if wanted == nil {
		return choices, nil
	}
	for i, name := range wanted {
		if !slices.Contains(choices, name) || slices.Contains(wanted[:i], name) {
			return nil, fmt.Errorf("the %s %q is unknown or named twice; choose from %q", role, name, choices)
		}
	}
	return slices.Clone(wanted), nil
}

// trainingType returns the type in which a loader hands out an input or a target.
func (r Roles) trainingType(column Column) DType {
	isNumbering := slices.Contains(r.Targets, column.Name) || r.Classes[column.Name] != nil
	if column.DType.isInteger() && (isNumbering || column.DType.Width() > 2) {
		return Int64
	}
	return Float32
}
