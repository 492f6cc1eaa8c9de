package safetext_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/internal/chatui/safetext"
)

var scripts = []string{
	"upgrade at 1,200,000 — ready?",
	"升级已完成，请重启节点",
	"アップグレード完了 업그레이드",
	"جاهز للترقية\u200f؟ می\u200cخواهم",
	"מוּכָנִים לשדרוג",
	"क्\u200dष तैयार हैं",
	"พร้อมแล้ว บล็อกที่",
	"བསྒྲུབས་ ကြိုက်",
	"Tiếng Việt e\u0302\u0301",
	"👩\u200d👩\u200d👧 🇺🇦 ❤\ufe0f 👍🏽",
}

func TestEveryScriptSurvives(t *testing.T) {
	for _, text := range scripts {
		require.Equal(t, text, safetext.Line(text))
		require.Equal(t, text, strings.Join(safetext.Lines(text, 7), ""))
	}
}

func TestControlsAreSpelledOut(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b[2Jgone":                      "␛[2Jgone",
		"\x1b]0;title\a":                   "␛]0;title␇",
		"a\rb\nc\bd\x7f":                   "a␍b␊c␈d<U+007F>",
		"\u009b31m":                        "<U+009B>31m",
		"\x9b31m":                          "\ufffd31m",
		"on \u202eoff\u2066":               "on <U+202E>off<U+2066>",
		"a\tb":                             "a    b",
		"z" + strings.Repeat("\u0301", 99): "z" + strings.Repeat("\u0301", 10),
	} {
		require.Equal(t, want, safetext.Line(text))
	}
}

func TestLines(t *testing.T) {
	require.Equal(t, []string{"a", "b", "c", "d␍e"}, safetext.Lines("a\r\nb\nc\u2028d\re", 0))
	require.Equal(t, []string{"restart ", "at nine"}, safetext.Lines("restart at nine", 10))
	require.Equal(t, []string{"0123", "4567", "89"}, safetext.Lines("0123456789", 4))
	require.Equal(t, []string{"升级", "完成"}, safetext.Lines("升级完成", 5))
	// A terminal that cannot join the family draws it six cells wide.
	require.Equal(t, []string{"abc", "👩\u200d👩\u200d👧"}, safetext.Lines("abc👩\u200d👩\u200d👧", 8))
}

func FuzzLines(f *testing.F) {
	for _, text := range append(scripts, "\x1b[1m \xff\n\u009b", "a 升级升级 bb cccccccccccc", "000000000ြ") {
		f.Add(text, uint8(0))
		f.Add(text, uint8(5))
	}
	f.Fuzz(func(t *testing.T, text string, extra uint8) {
		width := 4 + int(extra)
		lines := safetext.Lines(text, width)
		for _, line := range lines {
			require.True(t, utf8.ValidString(line))
			require.False(t, strings.ContainsFunc(line, unicode.IsControl), "%q", line)
			require.LessOrEqual(t, ansi.StringWidth(line), width, "%q", line)
		}
		require.Equal(t, strings.Join(safetext.Lines(text, 0), ""), strings.Join(lines, ""), "wrapping lost text")
	})
}

func TestJSONKeepsValues(t *testing.T) {
	text := "\x1b\u009b\x7f\u202e 升级 👍"
	encoded, err := json.Marshal(text)
	require.NoError(t, err)
	safe := safetext.JSON(encoded)
	require.Equal(t, `"\u001b\u009b\u007f\u202e 升级 👍"`, string(safe))
	var decoded string
	require.NoError(t, json.Unmarshal(safe, &decoded))
	require.Equal(t, text, decoded)
}
