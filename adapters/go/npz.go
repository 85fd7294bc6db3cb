package tensorinterop

import (
	"archive/zip"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

type npz struct {
	// members are by the name of their array.
	members map[string]*zip.File
	// namesRead lists those that were read.
	namesRead []string
	damage    error
}

// withNpz keeps the file open while use runs, and puts its name before any error.
//
// A member that fails the zip's CRC is still read, as gotch reads it, and is reported apart
// as damage: a comparison can then say which value differs.
func withNpz(path string, use func(*npz) error) (damage, err error) {
	file, info, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	archive := &npz{members: map[string]*zip.File{}}
	if err = archive.list(file, info.Size()); err == nil {
		err = use(archive)
	}
	return withName(path, archive.damage), withName(path, err)
}

// list holds the members' sizes to what the file's own size can bear out.
func (z *npz) list(file io.ReaderAt, size int64) error {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return err
	}
	var total uint64
	room := uint64(size)
	for _, member := range archive.File {
		name, stored, full := strings.TrimSuffix(member.Name, ".npy"), member.CompressedSize64, member.UncompressedSize64
		if z.members[name] != nil {
			return fmt.Errorf("two arrays are named %q", name)
		}
		if stored > room || full/deflateRatio > stored || member.Method == zip.Store && full != stored {
			return fmt.Errorf("it is damaged: %q claims %d bytes, stored in %d of the file's %d", name, full, stored, size)
		}
		z.members[name], room, total = member, room-stored, total+full
	}
	return checkBatchLimit("bytes in a batch", total, maxBuffer)
}

func (z *npz) names() []string { return slices.Sorted(maps.Keys(z.members)) }

// expectOnly notes damage unless the arrays have these names, which no CRC covers.
func (z *npz) expectOnly(names []string) {
	if slices.Sort(names); z.damage == nil && !slices.Equal(names, z.names()) {
		z.damage = fmt.Errorf("%w: expected the arrays %q, found %q; export it again", ErrChecksum, names, z.names())
	}
}

// expect reads an array that must have this shape and one of these types.
func (z *npz) expect(name string, shape []int, allowed ...DType) (Tensor, error) {
	tensor, err := z.read(name)
	if err == nil && !(slices.Contains(allowed, tensor.DType) && slices.Equal(tensor.Shape, shape)) {
		err = fmt.Errorf("expected %v of shape %v, found %v", allowed, shape, tensor)
	}
	return tensor, err
}

// read returns an array whose memory may be given to [bufferPool.Free].
func (z *npz) read(name string) (Tensor, error) {
	listed := z.members[name]
	if listed == nil {
		return Tensor{}, withName(name+".npy", fs.ErrNotExist)
	}
	z.namesRead = append(z.namesRead, name)
	opened, err := listed.Open()
	if err != nil {
		return Tensor{}, withName(name, err)
	}
	defer opened.Close()
	// archive/zip takes a CRC of 0 for none, so that case is compared here.
	crc := crc32.NewIEEE()
	member := &io.LimitedReader{R: opened, N: int64(listed.UncompressedSize64)}
	if listed.CRC32 == 0 {
		member.R = io.TeeReader(opened, crc)
	}
	description, shape, err := readNpyHeader(member)
	if err != nil {
		return Tensor{}, withName(name, err)
	}
	tensor := Tensor{Name: name, DType: npyTypes[description], Shape: shape}
	if tensor.DType == "" {
		return Tensor{}, fmt.Errorf("%s: expected a type that gotch reads, found %q", name, description)
	}
	if err := checkBatchLimit("bytes in an array", member.N, maxNpyBytes); err != nil {
		return Tensor{}, withName(name, err)
	}
	if err := tensor.checkBytes(int(member.N)); err != nil {
		return Tensor{}, err
	}
	tensor.Data = buffers.Allocate(int(member.N))
	if _, err = io.ReadFull(member, tensor.Data); err == nil {
		// The zip compares its CRC on reaching the end.
		_, err = io.Copy(io.Discard, opened)
	}
	if errors.Is(err, zip.ErrChecksum) || err == nil && crc.Sum32() != 0 {
		z.damage, err = fmt.Errorf("%s: %w; export it again", name, ErrChecksum), nil
	}
	return tensor, withName(name, err)
}
