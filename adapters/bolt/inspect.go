package bolt

import (
	"errors"
	"io/fs"
	"os"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// Inspect reports any error that Open would, and then lets check read the ledger. It neither creates nor changes the file.
func Inspect(path string, check func(*Store) error) (exists bool, err error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	info, err := file.Stat()
	if err = errors.Join(err, file.Close()); err != nil || info.Size() == 0 {
		return false, err // bbolt would start a ledger in an empty file
	}
	db, err := openFile(path, true)
	if errors.Is(err, bolterrors.ErrTimeout) {
		return true, errors.New("it is in use by another process")
	}
	if err != nil {
		return true, err
	}
	prepared := false
	err = db.View(func(tx *bbolt.Tx) error {
		prepared = tx.Bucket([]byte(bucket)) != nil
		return nil
	})
	if prepared {
		err = check(&Store{db: db})
	}
	return true, errors.Join(err, db.Close())
}
