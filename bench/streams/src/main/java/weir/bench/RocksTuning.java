package weir.bench;

import java.util.Map;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.Cache;
import org.rocksdb.DataBlockIndexType;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;
import org.rocksdb.RocksDB;

/**
 * RocksDB for point reads of a million rows. Streams' own Bloom filters, universal compaction and lack of compression
 * stay. All stores share one block cache, which the rows fit in.
 */
public final class RocksTuning implements RocksDBConfigSetter {
    private static final Cache BLOCKS = newCache();

    private static Cache newCache() {
        RocksDB.loadLibrary();
        return new LRUCache(192L << 20);
    }

    @Override
    public void setConfig(String store, Options options, Map<String, Object> settings) {
        BlockBasedTableConfig table = (BlockBasedTableConfig) options.tableFormatConfig();
        table.setBlockCache(BLOCKS);
        table.setDataBlockIndexType(DataBlockIndexType.kDataBlockBinaryAndHash);
        options.setTableFormatConfig(table);
        // A read of a row that has not changed lately then skips the memtable's skip list.
        options.setMemtablePrefixBloomSizeRatio(0.02);
        options.setMemtableWholeKeyFiltering(true);
    }

    @Override
    public void close(String store, Options options) {
        // The cache lasts as long as the process.
    }
}
