package changes

import (
	"reflect"
	"testing"
)

func FuzzVersion(f *testing.F) {
	f.Add(version{weight: -1, time: 7, value: []byte{0}, meta: []byte{1}}.append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := readVersion(data)
		if err != nil {
			return
		}
		if again, err := readVersion(v.append(nil)); err != nil || !reflect.DeepEqual(again, v) {
			t.Errorf("%+v comes back as %+v, %v", v, again, err)
		}
	})
}
