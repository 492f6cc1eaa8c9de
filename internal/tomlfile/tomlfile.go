// Package tomlfile reads the TOML files that people edit: settings and manifests.
package tomlfile

import (
	"fmt"
	"os"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read decodes the file at path over the defaults in into. A key that into
// has no field for is an error. A missing file matches fs.ErrNotExist.
func Read[T any](path string, into *T) error {
	raw, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	meta, err := toml.Decode(string(text), into)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	var unknown []string
	for _, key := range meta.Undecoded() {
		unknown = append(unknown, fmt.Sprintf("%q", key.String()))
	}
	if len(unknown) > 0 {
		return fmt.Errorf("%s: unknown key %s", path, strings.Join(unknown, ", "))
	}
	return nil
}
