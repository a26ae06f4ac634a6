## The dashboard

nav-dashboard = 대시보드
dashboard-period = 기간
dashboard-causes = 주요 원인
dashboard-flows = 플로별 결과
dashboard-no-flows = 이 기간에 시작한 워크플로가 없습니다.
dashboard-holders = 담당 현황
dashboard-nothing-late = 지연된 건이 없습니다.
dashboard-level = { $level }단계
figure-open = 열린 케이스
figure-unowned = 담당 없음 { $count }건
figure-to-approve = 다른 사람의 승인 대기
figure-with = { $team } 담당
figure-with-teams = 팀에 이관됨
figure-none-handed = 이관된 건 없음
figure-oldest = 최장 { $length }
figure-before = 이전 기간 같은 시점까지 { $count }건
figure-take = 맡기까지(중앙값)
figure-resolve = 해결까지(중앙값)
figure-p90 = p90 { $length } · { $count }건 기준
figure-none = 이 기간에는 없습니다
cases-opened = 새 케이스
cases-taken = 맡은 케이스
cases-closed = 닫힌 케이스
cases-none-advice = 대시보드에서 더 긴 기간을 선택해 보세요.
chart-title-1h = 5분 단위 케이스
chart-title-24h = 시간별 케이스
chart-title-7d = 일별 케이스
chart-title-30d = 일별 케이스
chart-opened = { $count }건 열림
chart-closed = { $count }건 닫힘
column-flow = 플로
column-completed = 완료
column-compensated = 되돌림
column-resolved = 수동 종결
column-late = 현재 지연
column-team = 팀
column-owner = 담당자
column-open = 열림
column-oldest-case = 최장
column-cause = 원인
column-opened = 열린 시각
column-taken-after = 맡기까지
column-closed-after = 닫기까지

## Exports

export = CSV 내보내기
column-ended = 종료
column-fix-by = 조치 기한
column-taken = 맡은 시각
column-from = 시작
column-until = 끝
