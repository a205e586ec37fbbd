// Package weir is the root of the module, and holds only the test of its layout. The command is cmd/weir; a program
// that embeds weir loads a plan with the topology package and runs it with the processor package.
package weir
