package topology

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/weirstream/weir/topology/internal/yaml"
)

// beside returns a reader of the files that the topology at that path names.
func beside(topology string) func(string) ([]byte, error) {
	return func(path string) ([]byte, error) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(topology), path)
		}
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // opening a pipe could wait for ever
			return nil, errors.New("it is not a regular file")
		}
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return io.ReadAll(io.LimitReader(file, yaml.MaxSchemaBytes+1))
	}
}
