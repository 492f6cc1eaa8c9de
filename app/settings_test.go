package app_test

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/app"
)

func homeWith(t *testing.T, settings string) string {
	home := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(home, "config"), 0o700))
	require.NoError(t, os.WriteFile(app.SettingsPath(home), []byte(settings), 0o600))
	return home
}

func TestAHomeWithoutSettingsGetsTheDefaults(t *testing.T) {
	settings, err := app.LoadSettings(t.TempDir())
	require.NoError(t, err)
	require.Equal(t, app.DefaultSettings(), settings)
}

func TestOneKeyLeavesTheOtherDefaults(t *testing.T) {
	want := app.DefaultSettings()
	want.Broadcast.Enabled = false
	for name, text := range map[string]string{
		"plain":   "[broadcast]\nenabled = false\n",
		"notepad": "\ufeff[broadcast]\r\nenabled = false\r\n",
		"dotted":  "broadcast.enabled = false",
	} {
		settings, err := app.LoadSettings(homeWith(t, text))
		require.NoError(t, err, name)
		require.Equal(t, want, settings, name)
	}
}

func TestAWrongKeyOrValueIsNamed(t *testing.T) {
	for text, named := range map[string]string{
		"[broadcast]\nfan_out = [3]":      "broadcast.fan_out",
		"enabled = false":                 `"enabled"`,
		"[gossip]":                        "gossip",
		"[broadcast]\nenabled = \"yes\"":  "broadcast.enabled",
		"[broadcast]\nfanout = []":        "fanout",
		"[chat]\n\nenabled = true false ": "line 3",
	} {
		_, err := app.LoadSettings(homeWith(t, text))
		require.ErrorContains(t, err, named)
		require.ErrorContains(t, err, "bloomhop.toml")
	}
}

func TestTheTemplateShowsEveryKeyAtItsDefault(t *testing.T) {
	home := t.TempDir()
	require.NoError(t, app.WriteSettingsTemplate(home))
	text, err := os.ReadFile(app.SettingsPath(home))
	require.NoError(t, err)
	uncommented := regexp.MustCompile(`(?m)^# (\w+ = )`).ReplaceAllString(string(text), "$1")

	var shown app.Settings
	meta, err := toml.Decode(uncommented, &shown)
	require.NoError(t, err)
	require.Empty(t, meta.Undecoded())
	defaults := reflect.ValueOf(app.DefaultSettings())
	for table, defaultTable := range defaults.Fields() {
		for field, want := range defaultTable.Fields() {
			key := field.Tag.Get("toml")
			if key == "-" {
				continue
			}
			require.True(t, meta.IsDefined(table.Tag.Get("toml"), key), "bloomhop.toml.tmpl lacks %s", key)
			got := reflect.ValueOf(shown).FieldByName(table.Name).FieldByName(field.Name)
			if want.Kind() == reflect.Slice && want.Len() == 0 {
				require.Zero(t, got.Len(), key)
			} else {
				require.Equal(t, want.Interface(), got.Interface(), key)
			}
		}
	}
}

func TestTheTemplateKeepsAnExistingFile(t *testing.T) {
	home := homeWith(t, "chat.enabled = false")
	require.NoError(t, app.WriteSettingsTemplate(home))
	settings, err := app.LoadSettings(home)
	require.NoError(t, err)
	require.False(t, settings.Chat.Enabled)
}
