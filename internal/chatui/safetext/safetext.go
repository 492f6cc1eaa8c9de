// Package safetext makes text that someone else wrote safe to print: it cannot
// move the cursor, reach the terminal's other functions, reorder what stands
// beside it or begin a line of its own. Every script is left as it was written.
package safetext

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// maxMarks bounds the combining marks on one letter, since a taller stack
// draws over the lines around it. Tibetan and Burmese need about six.
const maxMarks = 10

// maxClusterBytes keeps wrapping linear on an endless chain of joiners.
const maxClusterBytes = 64

var lineBreaks = strings.NewReplacer("\r\n", "\n", "\u2028", "\n", "\u2029", "\n")

// Line returns text as one line, with each control character spelled out.
func Line(text string) string {
	if isPlain(text) {
		return text
	}
	var out strings.Builder
	marks := 0
	for _, r := range text {
		switch {
		case unicode.In(r, unicode.Mn, unicode.Me):
			marks++
		case !unicode.Is(unicode.Cf, r): // an invisible character does not end a stack
			marks = 0
		}
		switch {
		case r == '\t':
			out.WriteString("    ")
		case r < ' ':
			out.WriteRune('␀' + r) // the Control Pictures block is in ASCII's order
		case isControl(r):
			fmt.Fprintf(&out, "<U+%04X>", r)
		case marks <= maxMarks:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Lines splits text at its line breaks and wraps it to width cells; a width of
// 0 means no wrapping. Callers put a gutter before each line, so that neither a
// break nor the terminal's own wrapping lets the text pass for another message.
func Lines(text string, width int) []string {
	var lines []string
	for line := range strings.SplitSeq(lineBreaks.Replace(text), "\n") {
		lines = append(lines, Wrap(Line(line), width)...)
	}
	return lines
}

// Wrap breaks a line that is already safe, between words where it can.
func Wrap(line string, width int) []string {
	if width <= 0 || len(line) <= width {
		return []string{line}
	}
	var lines []string
	start, used := 0, 0         // the current line, and its cells
	wordStart, wordUsed := 0, 0 // its last word
	for at := 0; at < len(line); {
		cluster, cells := firstCluster(line[at:], width)
		for used+cells > width && at > start {
			if wordStart == start {
				wordStart, wordUsed = at, 0
			}
			lines = append(lines, line[start:wordStart])
			start, used = wordStart, wordUsed
		}
		at += len(cluster)
		used += cells
		wordUsed += cells
		if cluster == " " {
			wordStart, wordUsed = at, 0
		}
	}
	return append(lines, line[start:])
}

// Fits reports whether a line that is already safe needs no wrapping.
func Fits(line string, width int) bool { return len(Wrap(line, width)) == 1 }

// firstCluster returns the first letter with its marks, and the most cells that
// a terminal may give it: some draw a joined emoji or a conjunct as one sign,
// and some draw each part. A cluster wider than the line is taken apart.
func firstCluster(text string, width int) (string, int) {
	if text[0] < utf8.RuneSelf {
		return text[:1], 1
	}
	cluster, joined := ansi.FirstGraphemeCluster(text[:min(len(text), maxClusterBytes)], ansi.GraphemeWidth)
	first, size := utf8.DecodeRuneInString(text)
	if len(cluster) == size {
		return cluster, max(joined, runeCells(first))
	}
	apart := 0
	for _, r := range cluster {
		apart += runeCells(r)
	}
	if max(joined, apart) > width || !utf8.ValidString(cluster) {
		return text[:size], runeCells(first)
	}
	return cluster, max(joined, apart)
}

func runeCells(r rune) int {
	const emojiSelector, softHyphen = '\ufe0f', '\u00ad'
	if r != emojiSelector && r != softHyphen && unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
		return 0
	}
	return max(1, ansi.StringWidth(string(r)))
}

// JSON escapes the control characters that encoding/json lets through. The
// result decodes to the same values.
func JSON(encoded []byte) []byte {
	if !bytes.ContainsFunc(encoded, isControl) {
		return encoded
	}
	var out bytes.Buffer
	for _, r := range string(encoded) {
		if isControl(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.Bytes()
}

// isControl reports DEL, the C1 controls, the Unicode line breaks, and the
// direction overrides and isolates. The direction marks and joiners that Arabic,
// Hebrew, Indic scripts and emoji are written with are not among them.
func isControl(r rune) bool {
	return 0x7f <= r && r <= 0x9f || 0x2028 <= r && r <= 0x202e || 0x2066 <= r && r <= 0x2069
}

func isPlain(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}
