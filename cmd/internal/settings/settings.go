// Package settings fills a command's flags from variables and a file, and has the flag values that check themselves.
// A setting is checked by its flag wherever it came from, so there is one rule and one message for each. It imports
// no other package of weir.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

// FileFlag is the name of the flag that names the settings file.
const FileFlag = "config"

const prefix = "WEIR"

// Apply sets each flag that the call left out from its WEIR_ variable, or else from the settings file.
func Apply(command *cobra.Command) error {
	// Variables and file are kept apart so that an error can say which of them holds the bad value.
	variables := viper.New()
	file := viper.New()
	variables.SetEnvPrefix(prefix)
	variables.SetEnvKeyReplacer(strings.NewReplacer("-", "_"))
	variables.AutomaticEnv()

	path := cmp.Or(command.Flag(FileFlag).Value.String(), variables.GetString(FileFlag))
	if path != "" {
		if err := read(file, path, names(command.Root())); err != nil {
			return err
		}
	}
	given := map[string]bool{}
	command.Flags().Visit(func(flag *pflag.Flag) { given[flag.Name] = true })
	for _, flag := range unset(command.Flags(), given) {
		if text := variables.GetString(flag.Name); text != "" && !isServiceLink(flag.Name, text) {
			given[flag.Name] = true
			if err := set(flag, text); err != nil {
				return fmt.Errorf("%s_%s: %w", prefix, strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_")), err)
			}
		}
	}
	for _, flag := range unset(command.Flags(), given) {
		if file.IsSet(flag.Name) {
			if err := setFromFile(flag, file.Get(flag.Name)); err != nil {
				return fmt.Errorf("%s: %s: %w", path, flag.Name, err)
			}
		}
	}
	return nil
}

// unset lists the flags that are still to be given. Either flag of a secret settles both.
func unset(flags *pflag.FlagSet, given map[string]bool) []*pflag.Flag {
	return slices.DeleteFunc(settable(flags), func(flag *pflag.Flag) bool {
		counterpart := flag.Annotations[counterpartKey]
		return given[flag.Name] || counterpart != nil && given[counterpart[0]]
	})
}

// isServiceLink recognises WEIR_PORT=tcp://10.0.0.1:8090, which Kubernetes sets beside a service named weir.
func isServiceLink(name, text string) bool {
	return strings.HasSuffix(name, "port") && strings.Contains(text, "://")
}

var (
	settingName = regexp.MustCompile(`^[a-z0-9_-]+$`)
	yamlLine    = regexp.MustCompile(`^[^\d"'\x60]*(line \d+):`)
)

// whereInYAML keeps only the line's number from the parser's error, whose other words may quote a secret.
func whereInYAML(err error) string {
	if found := yamlLine.FindStringSubmatch(err.Error()); found != nil {
		return "; see " + found[1]
	}
	return ""
}

func read(file *viper.Viper, path string, known []string) error {
	file.SetConfigFile(path)
	file.SetConfigType("yaml")
	if err := file.ReadInConfig(); err != nil {
		if parse, ok := errors.AsType[viper.ConfigParseError](err); ok {
			return fmt.Errorf("%s: settings must be YAML with lines such as \"log-level: debug\", each once, and any password in quotes%s",
				path, whereInYAML(parse))
		}
		return fmt.Errorf("reading the settings file: %w", err)
	}
	for _, key := range slices.Sorted(slices.Values(file.AllKeys())) {
		name, _, _ := strings.Cut(key, ".") // viper flattens nested maps
		switch dashed := strings.ReplaceAll(name, "_", "-"); {
		case !slices.Contains(known, dashed) && (!file.IsSet(key) || !settingName.MatchString(name)):
			// This may be a piece of a password that YAML has taken for a key.
			return fmt.Errorf("%s: a line is not \"name: value\" with a known name; the settings are %s", path, strings.Join(known, ", "))
		case !slices.Contains(known, dashed):
			return fmt.Errorf("%s: unknown setting %q; the settings are %s", path, name, strings.Join(known, ", "))
		case dashed != name:
			return fmt.Errorf("%s: unknown setting %q; write %s", path, name, dashed)
		case !file.IsSet(key):
			return fmt.Errorf("%s: %s has no value; give one or remove the line", path, name)
		}
	}
	return nil
}

// names lists the settings of all commands, since one file may serve several.
func names(root *cobra.Command) []string {
	flags := settable(root.PersistentFlags())
	for _, command := range root.Commands() {
		flags = append(flags, settable(command.Flags())...)
	}
	var all []string
	for _, flag := range flags {
		all = append(all, flag.Name)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// settable leaves out --config, and cobra's own --help and --version.
func settable(flags *pflag.FlagSet) []*pflag.Flag {
	var all []*pflag.Flag
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != FileFlag && flag.Annotations[cobra.FlagSetByCobraAnnotation] == nil {
			all = append(all, flag)
		}
	})
	return all
}

func setFromFile(flag *pflag.Flag, value any) error {
	if text, _ := value.(string); text == "" && flag.Value.Type() == secretType {
		return errors.New("give text, in quotes") // YAML would make 8 of the password 010
	}
	items, isList := value.([]any)
	switch {
	case !isList:
		items = []any{value}
	case flag.Value.Type() != listType:
		return errors.New("give one value, not a list")
	case len(items) == 0:
		return errors.New("the list is empty; add to it or remove it")
	}
	for _, item := range items {
		switch item.(type) {
		case string, bool, int, int64, uint64, float64:
		default:
			return errors.New("give text, a number, true or false")
		}
		if err := set(flag, fmt.Sprint(item)); err != nil {
			return err
		}
	}
	return nil
}

func set(flag *pflag.Flag, text string) error {
	switch err := flag.Value.Set(text); {
	case err == nil:
		return nil
	case flag.Value.Type() == "bool":
		return fmt.Errorf("invalid value %q: use true or false", text)
	default:
		return Discreet(fmt.Errorf("invalid value %q: %w", text, err))
	}
}
