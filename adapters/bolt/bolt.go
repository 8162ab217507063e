// Package bolt keeps the ledger in one bbolt file, for a single process.
package bolt

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"headcount.dev/headcount/internal/ledger"
)

const (
	bucket = "ledger"
	// Each value is stored after its version. The version comes from the bucket's sequence, so it is not reused after a
	// delete.
	versionSize = 8
	lockWait    = 500 * time.Millisecond
)

// Store is a ledger.Store. A write is on disk when it returns.
type Store struct {
	db *bbolt.DB
}

// Open opens the file, creating it and its folders if need be, and holds it until Close.
func Open(path string) (*Store, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the ledger: %w", err)
	}
	db, err := openFile(path, false)
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("opening the ledger: %w", err)
	}
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("the ledger %s is in use by another process; stop that one, or use another file", path)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a usable bbolt file (%w); move it away, or use another file", path, err)
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		_, err := tx.CreateBucketIfNotExists([]byte(bucket))
		return err
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("preparing the ledger %s: %w", path, err), db.Close())
	}
	return &Store{db: db}, nil
}

func openFile(path string, readOnly bool) (db *bbolt.DB, err error) {
	err = guarded(func() (err error) {
		// verify needs the free list, which a reader would not load.
		if db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockWait, ReadOnly: readOnly, PreLoadFreelist: true}); err != nil {
			return err
		}
		return db.View(verify)
	})
	if err != nil && db != nil {
		_ = db.Close()
	}
	return db, err
}

// Path returns the file's absolute path.
func (s *Store) Path() string {
	return s.db.Path()
}

// Close releases the file.
func (s *Store) Close() error {
	return s.db.Close()
}

// Get implements ledger.Store.
func (s *Store) Get(_ context.Context, key string) (value []byte, version string, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		value, version = split(tx.Bucket([]byte(bucket)).Get([]byte(key)))
		if version == "" {
			return ledger.NotFound(key)
		}
		value = bytes.Clone(value) // bbolt's bytes last only as long as the transaction
		return nil
	})
	return value, version, err
}

// GetChanged implements ledger.Store.
func (s *Store) GetChanged(ctx context.Context, key, _ string) ([]byte, string, error) {
	return s.Get(ctx, key)
}

// Put implements ledger.Store.
func (s *Store) Put(_ context.Context, key string, value []byte, version string) (string, error) {
	var next uint64
	err := s.change(key, version, func(b *bbolt.Bucket) (err error) {
		if next, err = b.NextSequence(); err != nil {
			return err
		}
		return b.Put([]byte(key), append(binary.BigEndian.AppendUint64(nil, next), value...))
	})
	if err != nil {
		return "", err
	}
	return strconv.FormatUint(next, 10), nil
}

// Delete implements ledger.Store.
func (s *Store) Delete(_ context.Context, key, version string) error {
	if version == "" {
		return ledger.Conflict(key)
	}
	return s.change(key, version, func(b *bbolt.Bucket) error { return b.Delete([]byte(key)) })
}

// List implements ledger.Store.
func (s *Store) List(_ context.Context, prefix string) (map[string]string, error) {
	versions := map[string]string{}
	err := s.db.View(func(tx *bbolt.Tx) error {
		cursor, start := tx.Bucket([]byte(bucket)).Cursor(), []byte(prefix)
		for key, stored := cursor.Seek(start); key != nil && bytes.HasPrefix(key, start); key, stored = cursor.Next() {
			_, versions[string(key)] = split(stored)
		}
		return nil
	})
	return versions, err
}

// change runs one transaction, provided that the key has the given version.
func (s *Store) change(key, version string, write func(*bbolt.Bucket) error) error {
	return s.db.Update(func(tx *bbolt.Tx) error {
		b := tx.Bucket([]byte(bucket))
		if _, current := split(b.Get([]byte(key))); current != version {
			return ledger.Conflict(key)
		}
		return write(b)
	})
}

func split(stored []byte) (value []byte, version string) {
	if len(stored) < versionSize {
		return nil, ""
	}
	return stored[versionSize:], strconv.FormatUint(binary.BigEndian.Uint64(stored), 10)
}
