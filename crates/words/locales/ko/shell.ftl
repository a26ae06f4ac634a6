language-name = 한국어

## Every page

skip-to-page = 본문으로 건너뛰기
nav-label = 페이지
nav-workflows = 워크플로
nav-queue = 처리 대기열
nav-shop = 데모 상점 ↗
search-label = 검색
search-hint = 주문 번호, 이메일, 결제 ID…
live-on = 실시간
live-held = 목록 고정 중
live-still = { $time } 기준
live-stale = 연결 끊김 · { $time } 기준
times-in = { $zone } 기준 시각
theme-system = 자동
theme-light = 밝게
theme-dark = 어둡게
sign-out = 로그아웃
close = 닫기
go-back = 돌아가기
copy = 복사
copied = 복사했습니다
now = 지금
not-shown = 페이지를 표시할 수 없습니다
go-home = 첫 페이지로 가기

## Times

date = { $month }월 { $day }일
date-with-year = { $year }년 { date }
length-ms = { $ms }ms
length-s = { $s }초
length-min = { $min }분
length-min-s = { $min }분 { $s }초
length-h-min = { $h }시간 { $min }분
length-d-h = { $d }일 { $h }시간
so-far = { $length }째
until = { $time }까지
period-1h = 최근 1시간
period-24h = 최근 24시간
period-7d = 최근 7일
period-30d = 최근 30일
