! Differentiates a field on a spectral element along its three axes, as small calls of dgemm.
! The program knows nothing of Tilery:  gfortran derivative.f90 $(pkg-config --libs tilery-blas)
program derivative
  implicit none
  integer, parameter :: dp = kind(1.0d0), n = 8
  real(dp) :: x(n), weight(n), d(n, n)
  real(dp), dimension(n, n, n) :: u, du_dx, du_dy, du_dz
  real(dp) :: error
  integer :: i, j, k
  external :: dgemm

  ! The matrix that differentiates a polynomial through its values at the Chebyshev points.
  x = [(cos(acos(-1.0_dp) * i / (n - 1)), i = 0, n - 1)]
  weight = [((-1)**i * merge(2, 1, i == 1 .or. i == n), i = 1, n)]
  d = 0
  do concurrent (i = 1:n, j = 1:n, i /= j)
    d(i, j) = weight(i) / weight(j) / (x(i) - x(j))
  end do
  do i = 1, n
    d(i, i) = -sum(d(i, :))
  end do
  do concurrent (i = 1:n, j = 1:n, k = 1:n)
    u(i, j, k) = x(i)**2 + x(j)**3 + x(k)**4
  end do

  call dgemm('N', 'N', n, n * n, n, 1.0_dp, d(1, 1), n, u(1, 1, 1), n, 0.0_dp, du_dx(1, 1, 1), n)
  do k = 1, n
    call dgemm('N', 'T', n, n, n, 1.0_dp, u(1, 1, k), n, d(1, 1), n, 0.0_dp, du_dy(1, 1, k), n)
  end do
  call dgemm('N', 'T', n * n, n, n, 1.0_dp, u(1, 1, 1), n * n, d(1, 1), n, 0.0_dp, du_dz(1, 1, 1), n * n)

  do concurrent (i = 1:n, j = 1:n, k = 1:n)
    u(i, j, k) = abs(du_dx(i, j, k) - 2 * x(i)) + abs(du_dy(i, j, k) - 3 * x(j)**2) + abs(du_dz(i, j, k) - 4 * x(k)**3)
  end do
  error = sum(u) / size(u)
  print '(a, es8.1)', 'mean error: ', error
  if (.not. error < 1.0e-12_dp) error stop 'the derivatives are wrong'
end program derivative
