## The dashboard

nav-dashboard = 대시보드
dashboard-period = 기간
dashboard-causes = 케이스가 열린 원인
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
figure-p90 = 10건 중 9건은 { $length } 이내 · { $count }건 기준
figure-none = 이 기간에는 없습니다
cases-opened = 새 케이스
cases-taken = 맡은 케이스
cases-closed = 닫힌 케이스
cases-none-advice = 대시보드에서 더 긴 기간을 선택해 보세요.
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

## Money, approvals and periods

figure-at-stake = 묶여 있는 금액
figure-in-queue = 지금 대기열 기준
figure-no-amounts = 대기열에 금액을 아는 건이 없습니다
dashboard-in-period = 선택한 기간
dashboard-approvals = 승인 대기
dashboard-losses = 워크플로를 되돌린 원인
dashboard-lost = 모두 { $count }건
column-asked-by = 요청한 사람
column-waiting-for = 대기 시간
column-takes = 완료까지
column-cases = 케이스
took-half = 절반은 { $length } 이내
took-most = 10건 중 9건은 { $length } 이내
length-h = { $h }시간
period-custom = 기간 지정
period-from = 시작일
period-to = 종료일
period-show = 보기
chart-per-5-minutes = 5분 단위 { $about }
chart-per-hour = 시간별 { $about }
chart-per-day = 일별 { $about }
