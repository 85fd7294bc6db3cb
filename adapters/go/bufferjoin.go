package tensorinterop

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/ipc"
)

var gameColumn = Column{Name: "game", DType: Int64}

// joinBuffer makes the folder a buffer unless it is one. It returns the layout for a writer of the
// given one, which is the buffer's with the writer's type of planes.
func joinBuffer(folder string, given layout) (layout, error) {
	if err := createMarker(folder, given.withGames()); err != nil {
		return layout{}, err
	}
	found, err := readMarker(folder)
	if err != nil {
		return layout{}, err
	}
	if found.hasGames() {
		given = given.withGames()
	}
	if !given.sortedByName().equalButForPlanes(found.sortedByName()) {
		return layout{}, fmt.Errorf("%s: the buffer has %v, but the writer has %v; make them agree, or use another folder", folder, found, given)
	}
	return found.withPlanes(given.columns[planesColumn].DType), nil
}

func createMarker(folder string, of layout) error {
	path := filepath.Join(folder, markerName)
	if exists(path) {
		return nil
	}
	if shards, err := listShards(folder); err == nil && !exists(path) {
		return fmt.Errorf("%s: expected a replay buffer or a folder without Arrow files, found %s; "+
			"`interop buffer` makes a buffer of shards", folder, filepath.Base(shards[0]))
	}
	file, err := stage(path, false)
	if err == nil {
		defer file.discard()
		var writer *ipc.FileWriter
		if writer, err = ipc.NewFileWriter(file, ipc.WithSchema(schemaOf(of, bufferKind))); err == nil {
			err = writer.Close()
		}
	}
	if err == nil {
		err = file.commit()
	}
	if errors.Is(err, fs.ErrExist) && exists(path) {
		return nil // Another writer was first.
	}
	return err
}

func (l layout) hasGames() bool {
	return slices.ContainsFunc(l.columns, func(c Column) bool { return c.String() == gameColumn.String() })
}

// withGames adds the column of games, or widens it if it holds integers.
func (l layout) withGames() layout {
	l.columns = slices.Clone(l.columns)
	if index, ok := indicesOf(l.columns)[gameColumn.Name]; !ok {
		l.columns = append(l.columns, gameColumn)
	} else if own := l.columns[index]; own.DType.isInteger() && len(own.Shape) == 0 {
		l.columns[index] = gameColumn
	}
	return l
}

func (l layout) sortedByName() layout {
	l.columns = slices.Clone(l.columns)
	slices.SortFunc(l.columns[coreColumns:], func(a, b Column) int { return strings.Compare(a.Name, b.Name) })
	return l
}
