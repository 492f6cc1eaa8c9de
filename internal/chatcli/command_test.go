package chatcli_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cometbft/cometbft/privval"
	"github.com/cometbft/cometbft/types"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chatcli"
)

func run(args []string, in io.Reader, out, errOut io.Writer) error {
	root := &cobra.Command{Use: "bloomhop", SilenceUsage: true}
	root.PersistentFlags().String("home", "", "")
	root.AddCommand(chatcli.Command())
	root.SetArgs(args)
	root.SetIn(in)
	root.SetOut(out)
	root.SetErr(errOut)
	return root.Execute()
}

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"bloomhop": func() {
		if run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr) != nil {
			os.Exit(1)
		}
	}})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Setenv("OVERSIZE", strings.Repeat("x", chatapi.MaxText+1))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"as": as, "until": until, "await": await, "capture": capture, "unescape": unescape, "genesis": genesis,
		},
	})
}

// as HOME ARGS... runs a chat command in this process, which is quicker than exec.
func as(ts *testscript.TestScript, mustFail bool, args []string) {
	if err := runAs(ts, args, ts.Stdout(), ts.Stderr()); (err != nil) != mustFail {
		ts.Fatalf("the command's error is %v", err)
	}
}

func runAs(ts *testscript.TestScript, args []string, out, errOut io.Writer) error {
	return run(append([]string{"chat", "--home", ts.MkAbs(args[0])}, args[1:]...), strings.NewReader(""), out, errOut)
}

// until PATTERN HOME ARGS... repeats a chat command until its output matches.
func until(ts *testscript.TestScript, _ bool, args []string) {
	poll(ts, args[0], func() []byte {
		var out, errOut bytes.Buffer
		_ = runAs(ts, args[1:], &out, &errOut)
		return out.Bytes()
	})
}

// await PATTERN FILE waits until the file matches.
func await(ts *testscript.TestScript, _ bool, args []string) {
	poll(ts, args[0], func() []byte {
		content, _ := os.ReadFile(ts.MkAbs(args[1]))
		return content
	})
}

func poll(ts *testscript.TestScript, pattern string, read func() []byte) {
	want := regexp.MustCompile("(?m)" + pattern)
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(25 * time.Millisecond) {
		if output := read(); want.Match(output) {
			_, _ = ts.Stdout().Write(output)
			return
		} else if time.Now().After(deadline) {
			ts.Fatalf("%q never matched:\n%s", pattern, output)
		}
	}
}

// capture NAME PATTERN sets a variable to the pattern's group in the last output.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %q", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// unescape NAME TEXT sets a variable, and writes a file of that name, to text with Go's escapes.
func unescape(ts *testscript.TestScript, _ bool, args []string) {
	text, err := strconv.Unquote(`"` + args[1] + `"`)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o600))
	ts.Setenv(args[0], strings.ReplaceAll(text, "\x00", ""))
}

// genesis HOME=POWER... gives each home a validator key and the same genesis file.
func genesis(ts *testscript.TestScript, _ bool, args []string) {
	doc := types.GenesisDoc{ChainID: "test"}
	for _, arg := range args {
		home, number, _ := strings.Cut(arg, "=")
		power, err := strconv.ParseInt(number, 10, 64)
		ts.Check(err)
		ts.Check(os.MkdirAll(ts.MkAbs(home+"/config"), 0o700))
		signer := privval.LoadOrGenFilePV(ts.MkAbs(home+"/config/priv_validator_key.json"), ts.MkAbs(home+"/state.json"))
		doc.Validators = append(doc.Validators, types.GenesisValidator{Name: home + "-val", PubKey: signer.Key.PubKey, Power: power})
	}
	for _, arg := range args {
		home, _, _ := strings.Cut(arg, "=")
		ts.Check(doc.SaveAs(ts.MkAbs(fmt.Sprint(home, "/config/genesis.json"))))
	}
}
