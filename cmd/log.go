package cmd

import (
	"errors"
	"io"
	"log/slog"
	"strings"

	"github.com/spf13/pflag"

	"github.com/weirstream/weir/cmd/internal/settings"
)

const logFormatFlag = "log-format"

type logSettings struct {
	level  slog.Level
	format string
}

func addLogFlags(flags *pflag.FlagSet, level slog.Level) *logSettings {
	logs := &logSettings{level: level, format: "text"}
	flags.Var(settings.Parsed(&logs.level, strings.ToLower(level.String()), parseLevel), "log-level",
		"log from this `LEVEL` up: debug, info, warn or error")
	flags.Var(settings.OneOf(&logs.format, "text", "json"), logFormatFlag, "`FORMAT` of the log: text or json")
	return logs
}

func parseLevel(text string) (slog.Level, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(text)) != nil {
		return 0, errors.New("use debug, info, warn or error")
	}
	return level, nil
}

func (s *logSettings) logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: s.level}
	if s.format == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
