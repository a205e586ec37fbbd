name: ranks
sources:
  items: {table: true}
  bids: {}
steps:
  - {id: dearest, from: items, top: {by: kind, n: 2, highest: price}}
  - {id: shown, select: [kind, rank, name]}
  - {id: best-bid, from: bids, top: {n: 1, highest: amount}}
sinks:
  - {topic: dearest, from: shown}
  - {topic: best-bid, from: best-bid}
tests:
  - name: a row moves the ranks below it, and one behind the best changes nothing
    given:
      - {topic: items, key: "1", value: {kind: a, name: cup, price: 5}}
      - {topic: items, key: "2", value: {kind: a, name: pot, price: 9}}
      - {topic: items, key: "3", value: {kind: a, name: lid, price: 1}}
      - {topic: items, key: "3", value: {kind: a, name: lid, price: 2}}
      - {topic: items, key: "2", value: null}
      - {topic: items, key: "1", value: null}
    expect:
      - {topic: dearest, key: '["a",1]', value: {kind: a, rank: 1, name: cup}}
      - {topic: dearest, key: '["a",1]', value: {kind: a, rank: 1, name: pot}}
      - {topic: dearest, key: '["a",1]', value: {kind: a, rank: 1, name: cup}}
      - {topic: dearest, key: '["a",1]', value: {kind: a, rank: 1, name: lid}}
      - {topic: dearest, key: '["a",2]', value: {kind: a, rank: 2, name: cup}}
      - {topic: dearest, key: '["a",2]', value: {kind: a, rank: 2, name: lid}}
      - {topic: dearest, key: '["a",2]', value: null}
  - name: compacted, a sink has the current ranks and no others
    compacted: true
    given:
      - {topic: items, key: "1", value: {kind: a, name: cup, price: 5}}
      - {topic: items, key: "2", value: {kind: a, name: pot, price: 9}}
      - {topic: items, key: "2", value: {kind: b, name: pot, price: 9}}
    expect:
      - {topic: dearest, value: {kind: a, rank: 1, name: cup}}
      - {topic: dearest, value: {kind: b, rank: 1, name: pot}}
  - name: a group that came as text is keyed as text
    given:
      - {topic: items, key: "1", value: {kind: "7", name: cup, price: 5}}
    expect:
      - {topic: dearest, key: '["7",1]', value: {kind: "7", rank: 1, name: cup}}
  - name: of events, the earlier wins a tie
    given:
      - {topic: bids, value: {who: ann, amount: 5}}
      - {topic: bids, value: {who: bob, amount: 5}}
      - {topic: bids, value: {who: cem, amount: 6}}
    expect:
      - {topic: best-bid, key: "1", value: {who: ann, amount: 5, rank: 1}}
      - {topic: best-bid, key: "1", value: {who: cem, amount: 6, rank: 1}}
