package bolt

import (
	"errors"
	"hash/crc32"
	"io"
	"os"
	"runtime/debug"

	"go.etcd.io/bbolt"
)

var errDamaged = errors.New("it is damaged or cut short")

// guarded runs work, and returns an error if bbolt panics or hits a memory fault, as it does on a damaged file.
func guarded(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = errDamaged
		}
	}()
	return work()
}

// verify reads the whole file. bbolt trusts each page, so damage would otherwise be a crash at some later read.
func verify(tx *bbolt.Tx) error {
	info, err := os.Stat(tx.DB().Path())
	if err != nil {
		return err
	}
	if info.Size() < tx.Size() || !pagesFit(tx) {
		return errDamaged
	}
	// tx.Check runs on its own goroutine, where a memory fault would end the process. Reading every value here first triggers
	// any such fault where guarded can recover from it.
	sink := crc32.NewIEEE()
	err = tx.ForEach(func(name []byte, b *bbolt.Bucket) error {
		return b.ForEach(func(key, value []byte) error {
			touch(sink, name, key, value, b.Get(key))
			return nil
		})
	})
	if err != nil {
		return err
	}
	for range tx.Check() {
		err = errDamaged
	}
	return err
}

// pagesFit reports whether the pages' lengths add up to the size of the data. tx.Check trusts those lengths, so a damaged
// one could keep it busy for a very long time.
func pagesFit(tx *bbolt.Tx) bool {
	id, end := 2, int(tx.Size())/tx.DB().Info().PageSize // pages 0 and 1 are metadata, which bbolt verifies by checksum
	for ; id < end; id++ {
		page, err := tx.Page(id)
		if err != nil {
			return false
		}
		if page.Type != "free" {
			id += page.OverflowCount
		}
	}
	return id == end
}

func touch(sink io.Writer, parts ...[]byte) {
	for _, part := range parts {
		_, _ = sink.Write(part)
	}
}
