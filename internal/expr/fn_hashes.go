package expr

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/record"
)

var hashFunctions = []function{
	{name: "hash", params: params(value("x")), run: hashOf,
		doc: "XXH64 of `string(x)` without its top bit, so never negative: `hash(id) % 100 < 5` samples 5%."},
	{name: "crc32", params: params(text("text")), run: checksum,
		doc: "The IEEE CRC-32, as an integer."},
	{name: "md5", params: params(text("text")), run: encoding(appendMD5), doc: "The MD5 digest, in hexadecimal."},
	{name: "sha1", params: params(text("text")), run: encoding(appendSHA1), doc: "The SHA-1 digest, in hexadecimal."},
	{name: "sha256", params: params(text("text")), run: encoding(appendSHA256), doc: "The SHA-256 digest, in hexadecimal."},
	{name: "sha512", params: params(text("text")), run: encoding(appendSHA512), doc: "The SHA-512 digest, in hexadecimal."},
	{name: "hmac_sha256", params: params(text("text"), text("key")), run: keyedDigest, doc: "The HMAC with SHA-256, in hexadecimal."},
	{name: "secret", params: params(text("name")), // resolver.secretCall replaces the call with its value
		doc: "The text in a [variable or a file](security.md#secrets-in-expressions), as in `hmac_sha256(email, secret(\"PEPPER\"))`."},
	{name: "to_hex", params: params(text("text")), run: encoding(hex.AppendEncode),
		doc: "The UTF-8 bytes in hexadecimal."},
	{name: "from_hex", params: params(text("text")), run: decoding("hexadecimal", hex.AppendDecode),
		doc: "The reverse. For this and the other decoders, bytes that are not UTF-8 are an error."},
	{name: "to_base64", params: params(text("text")), run: encoding(base64.StdEncoding.AppendEncode),
		doc: "The UTF-8 bytes in standard Base64."},
	{name: "from_base64", params: params(text("text")), run: decoding("Base64", appendFromBase64),
		doc: "The reverse, of the standard or the URL alphabet, padded or not."},
	{name: "decimal_from_base64", params: params(text("text"), integer("scale")), run: decimalFromBase64,
		doc: "A decimal as Kafka Connect and Debezium write it in JSON with no schema: `decimal_from_base64(\"B88=\", 2)` is 19.99."},
	{name: "url_encode", params: params(text("text")), run: encoding(appendURLEncoded),
		doc: "The text escaped for a URL's query."},
	{name: "url_decode", params: params(text("text")), run: decoding("URL-encoded", appendURLDecoded),
		doc: "The reverse."},
}

func hashOf(arena *record.Arena, args []record.Value) (record.Value, error) {
	v, err := toText(arena, args)
	return record.OfInt(int64(xxhash.Sum64String(v.Text()) &^ (1 << 63))), err
}

func checksum(_ *record.Arena, args []record.Value) (record.Value, error) {
	return record.OfInt(int64(crc32.ChecksumIEEE(record.Bytes(args[0].Text())))), nil
}

func keyedDigest(arena *record.Arena, args []record.Value) (record.Value, error) {
	mac := hmac.New(sha256.New, record.Bytes(args[1].Text()))
	mac.Write(record.Bytes(args[0].Text()))
	return keepText(arena, hex.AppendEncode(arena.Buffer(), mac.Sum(nil))), nil
}

func encoding(encode func(dst, src []byte) []byte) body {
	return func(arena *record.Arena, args []record.Value) (record.Value, error) {
		return keepText(arena, encode(arena.Buffer(), record.Bytes(args[0].Text()))), nil
	}
}

func decoding(form string, decode func(dst, src []byte) ([]byte, error)) body {
	return func(arena *record.Arena, args []record.Value) (record.Value, error) {
		b, err := decode(arena.Buffer(), record.Bytes(args[0].Text()))
		if err != nil {
			return record.Value{}, errors.New("the text " + quoted(args[0].Text()) + " is not " + form)
		}
		if !utf8.Valid(b) {
			return record.Value{}, errors.New("the decoded bytes are not UTF-8 text")
		}
		return keepText(arena, b), nil
	}
}

func appendMD5(dst, src []byte) []byte {
	sum := md5.Sum(src)
	return hex.AppendEncode(dst, sum[:])
}

func appendSHA1(dst, src []byte) []byte {
	sum := sha1.Sum(src)
	return hex.AppendEncode(dst, sum[:])
}

func appendSHA256(dst, src []byte) []byte {
	sum := sha256.Sum256(src)
	return hex.AppendEncode(dst, sum[:])
}

func appendSHA512(dst, src []byte) []byte {
	sum := sha512.Sum512(src)
	return hex.AppendEncode(dst, sum[:])
}

func appendFromBase64(dst, src []byte) ([]byte, error) {
	s, alphabet := strings.TrimRight(record.String(src), "=\r\n"), base64.RawStdEncoding
	if strings.ContainsAny(s, "-_") {
		alphabet = base64.RawURLEncoding
	}
	return alphabet.AppendDecode(dst, record.Bytes(s))
}

func appendURLEncoded(dst, src []byte) []byte {
	return append(dst, url.QueryEscape(record.String(src))...)
}

func appendURLDecoded(dst, src []byte) ([]byte, error) {
	s, err := url.QueryUnescape(record.String(src))
	return append(dst, s...), err
}
