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
var npyTypes = map[string]struct {
	dtype DType
	bytes int
}{
	"<u1": {Uint8, 1}, "<i1": {Int8, 1}, "<i2": {Int16, 2}, "<i4": {Int32, 4}, "<i8": {Int64, 8},
	"<f4": {Float32, 4}, "<f8": {Float64, 8},
}

const npyMagic = "\x93NUMPY\x01\x00"

var npyHeader = regexp.MustCompile(`'descr': '(...)', 'fortran_order': False, 'shape': \(([0-9, ]*)\)`)

// readNpy returns the values of an array that must have this shape and one of these types.
func readNpy(archive *zip.Reader, name string, shape []int, allowed ...DType) ([]byte, DType, error) {
	member, err := archive.Open(name + ".npy")
	if err != nil {
		return nil, "", err
	}
	defer member.Close()
	description, found, err := readNpyHeader(member)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", name, err)
	}
	stored := npyTypes[description]
	if !slices.Contains(allowed, stored.dtype) || !slices.Equal(found, shape) {
		return nil, "", fmt.Errorf("%s: expected %v of shape %v, found %q of shape %v",
			name, allowed, shape, description, found)
	}
	// The buffer grows as bytes arrive, so that a false shape cannot claim memory.
	size := Column{Shape: shape}.Size() * stored.bytes
	data := bytes.NewBuffer(make([]byte, 0, max(0, min(size, 1<<24))+bytes.MinRead))
	_, err = data.ReadFrom(io.LimitReader(member, int64(size)+1))
	// gotch does not check the zip's CRC. The digest is stricter, and can say which record differs.
	if err != nil && !errors.Is(err, zip.ErrChecksum) {
		return nil, "", fmt.Errorf("%s: %w", name, err)
	}
	if data.Len() != size {
		return nil, "", fmt.Errorf("%s: expected %d bytes of values, found %d", name, size, data.Len())
	}
	return data.Bytes(), stored.dtype, nil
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
