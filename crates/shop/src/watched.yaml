choreographies:
  - flow: return
    title: { en: Return, ko: 반품 }
    steps:
      - name: request
        title: { en: Request the return, ko: 반품 신청 }
        event: orders/return.requested
        undone_by: orders/return.closed
        within: 20s
      - name: receive
        title: { en: Receive the parcel, ko: 반품 입고 }
        event: inventory/return.received
        failed_by: inventory/return.rejected
        within: 20s
      - name: refund
        title: { en: Refund, ko: 환불 }
        event: payments/return.refunded
        within: 20s
