// Package statedir is a topology's folder in the state directory: its lock, the instance's ids, and the place of its
// database. It imports no other package of weir.
package statedir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// format is that of the folder and all in it. It is kept in a file of that name.
const format = 1

var instanceForm = regexp.MustCompile(`^[A-Za-z0-9._-]{1,128}$`)

// Dir is an open folder. Where there is no state directory, it holds nothing.
type Dir struct {
	// Instance is the instance's id.
	Instance string

	path string
	lock io.Closer
}

// Open locks the folder of a topology under root. instance is the id that the user gave, if any.
func Open(root, topology, instance string) (*Dir, error) {
	if instance != "" && !instanceForm.MatchString(instance) {
		return nil, fmt.Errorf("the instance id %q may have only letters, digits, '.', '-' and '_', and at most 128", instance)
	}
	d := &Dir{Instance: instance}
	if root != "" {
		d.path = filepath.Join(root, topology)
		if err := d.take(); err != nil {
			return nil, err
		}
		if err := d.checkFormat(); err != nil {
			return nil, errors.Join(err, d.Close())
		}
	}
	if d.Instance == "" {
		d.Instance = d.read("instance")
		if !instanceForm.MatchString(d.Instance) {
			d.Instance = strings.ToLower(rand.Text()[:10])
		}
	}
	if d.read("instance") != d.Instance {
		if err := d.write("instance", d.Instance); err != nil {
			return nil, errors.Join(fmt.Errorf("writing the state directory: %w", err), d.Close())
		}
	}
	return d, nil
}

func (d *Dir) take() (err error) {
	if err := os.MkdirAll(d.path, 0o700); err != nil {
		return fmt.Errorf("making the state directory: %w; choose another with --state-dir", err)
	}
	d.lock, err = vfs.Default.Lock(filepath.Join(d.path, "lock"))
	if _, cannotOpen := errors.AsType[*fs.PathError](err); cannotOpen {
		return fmt.Errorf("using the state directory: %w; choose another with --state-dir", err)
	}
	if err != nil {
		return fmt.Errorf("the state directory %s is in use by another instance; give each its own --state-dir", d.path)
	}
	return nil
}

// checkFormat refuses the folder of a later weir, and marks any other as being of this format.
func (d *Dir) checkFormat() error {
	switch found, _ := strconv.Atoi(d.read("format")); {
	case found > format:
		return fmt.Errorf("the state directory %s has format %d, not %d, so it was written by a later weir; "+
			"upgrade, or delete it to have it restored from the changelogs", d.path, found, format)
	case found < format:
		if err := d.write("format", strconv.Itoa(format)); err != nil {
			return fmt.Errorf("writing the state directory: %w", err)
		}
	}
	return nil
}

// Database returns the folder of the database, or "" to keep it in memory.
func (d *Dir) Database() string {
	if d.path == "" {
		return ""
	}
	return filepath.Join(d.path, "pebble")
}

// WipeDatabase deletes the database, which must be closed.
func (d *Dir) WipeDatabase() error { return os.RemoveAll(d.Database()) }

// Member returns the id that the group gave the last process to use the folder, if it is known.
func (d *Dir) Member() string { return d.read("member") }

// SetMember notes the id for the next process. Without the note, that one waits for the group's timeout.
func (d *Dir) SetMember(id string) { _ = d.write("member", id) }

// Close releases the lock.
func (d *Dir) Close() error {
	if d.lock == nil {
		return nil
	}
	return d.lock.Close()
}

func (d *Dir) read(name string) string {
	if d.path == "" {
		return ""
	}
	content, _ := os.ReadFile(filepath.Join(d.path, name))
	return strings.TrimSpace(string(content))
}

func (d *Dir) write(name, content string) error {
	if d.path == "" {
		return nil
	}
	return os.WriteFile(filepath.Join(d.path, name), []byte(content+"\n"), 0o600)
}
