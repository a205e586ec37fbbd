package weir.bench;

/**
 * Bids as each query reads them, with only the fields that it needs. They are beans because Jackson binds a bean
 * without the boxing and buffering that a record's constructor costs.
 */
public final class Bids {
    private Bids() {}

    public static class Priced {
        long auction;
        long price;

        public void setAuction(long auction) { this.auction = auction; }

        public void setPrice(long price) { this.price = price; }
    }

    public static final class Full extends Priced {
        long bidder;
        long dateTime;
        String extra;

        public void setBidder(long bidder) { this.bidder = bidder; }

        public void setDateTime(long dateTime) { this.dateTime = dateTime; }

        public void setExtra(String extra) { this.extra = extra; }
    }

    public static final class Timed {
        long auction;
        long dateTime;

        public void setAuction(long auction) { this.auction = auction; }

        public void setDateTime(long dateTime) { this.dateTime = dateTime; }
    }
}
