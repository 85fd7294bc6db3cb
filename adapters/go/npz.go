package tensorinterop

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
)

// npyTypes holds exactly the spellings that gotch's ts.ReadNpz accepts.
var npyTypes = map[string]DType{
	"<u1": Uint8, "<i1": Int8, "<i2": Int16, "<i4": Int32, "<i8": Int64, "<f4": Float32, "<f8": Float64,
}

const npyMagic = "\x93NUMPY\x01\x00"

var npyHeader = regexp.MustCompile(`'descr': '(...)', 'fortran_order': False, 'shape': \(([0-9, ]*)\)`)

type npz struct {
	*zip.ReadCloser
	damage error
}

// withNpz keeps the file open while use runs, and puts its name before any error.
//
// A member that fails the zip's CRC is still read, as gotch reads it, and is reported apart
// as damage: a comparison can then say which value differs.
func withNpz(path string, use func(*npz) error) (damage, err error) {
	archive := &npz{}
	if archive.ReadCloser, err = zip.OpenReader(path); err == nil {
		defer archive.Close()
		err = use(archive)
	}
	return naming(path, archive.damage), naming(path, err)
}

// expect reads an array that must have this shape and one of these types.
func (z *npz) expect(name string, shape []int, allowed ...DType) (Tensor, error) {
	tensor, err := z.read(name)
	if err == nil && !(slices.Contains(allowed, tensor.DType) && slices.Equal(tensor.Shape, shape)) {
		err = fmt.Errorf("expected %v of shape %v, found %v", allowed, shape, tensor)
	}
	return tensor, err
}

func (z *npz) read(name string) (Tensor, error) {
	member, err := z.Open(name + ".npy")
	if err != nil {
		return Tensor{}, err
	}
	defer member.Close()
	description, shape, err := readNpyHeader(member)
	if err != nil {
		return Tensor{}, naming(name, err)
	}
	tensor := Tensor{Name: name, DType: npyTypes[description], Shape: shape}
	if tensor.DType == "" {
		return Tensor{}, fmt.Errorf("%s: expected a type that gotch reads, found %q", name, description)
	}
	size, err := tensor.declaredBytes()
	if err != nil {
		return Tensor{}, err
	}
	// The buffer grows as bytes arrive, so that a false shape cannot claim memory.
	data := bytes.NewBuffer(make([]byte, 0, min(size, 1<<24)+bytes.MinRead))
	if _, err = data.ReadFrom(io.LimitReader(member, int64(size)+1)); errors.Is(err, zip.ErrChecksum) {
		z.damage = fmt.Errorf("%s: %w; export it again", name, ErrChecksum)
	} else if err != nil {
		return Tensor{}, naming(name, err)
	}
	tensor.Data = data.Bytes()
	return tensor, tensor.Check()
}

func readNpyHeader(file io.Reader) (description string, shape []int, err error) {
	start := make([]byte, len(npyMagic)+2)
	if _, err := io.ReadFull(file, start); err != nil || !bytes.HasPrefix(start, []byte(npyMagic)) {
		return "", nil, fmt.Errorf("expected an npy file of version 1, found %q", start)
	}
	header := make([]byte, binary.LittleEndian.Uint16(start[len(npyMagic):]))
	if _, err := io.ReadFull(file, header); err != nil {
		return "", nil, err
	}
	match := npyHeader.FindStringSubmatch(string(header))
	if match == nil {
		return "", nil, fmt.Errorf("expected a row-major array, found %q", bytes.TrimSpace(header))
	}
	for _, text := range digits.FindAllString(match[2], -1) {
		size, err := strconv.Atoi(text)
		if err != nil {
			return "", nil, err
		}
		shape = append(shape, size)
	}
	return match[1], shape, nil
}
